"""A Varlink client that shares no code with the product."""
import json
import socket

from .wait import TIMEOUT

RECORDER = "io.perfcmp.Recorder"


def encode(method, parameters=None, **flags):
    return json.dumps({"method": method, "parameters": parameters or {}, **flags}).encode() + b"\0"


def read_request(last_epoch=2**62, sections=0xffffff):
    """For the first page of single epochs."""
    return encode(f"{RECORDER}.Read", {"first_epoch": 1, "last_epoch": last_epoch, "sections": sections, "step_ns": 1,
                                       "format": 3}, upgrade=True)


class Connection:
    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(str(path))
        self.socket.settimeout(TIMEOUT)
        self._received = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def send(self, data):
        """Sends what the daemon will take; it may hang up half way."""
        try:
            self.socket.sendall(data)
        except (BrokenPipeError, ConnectionResetError):
            pass

    def receive(self):
        """The next message, with any bytes that follow it in `bytes`, or None once the daemon has hung up."""
        if not self._await(lambda: b"\0" in self._received):
            return None
        text, self._received = self._received.split(b"\0", 1)
        message = json.loads(text.decode("utf-8"))
        if size := message.get("parameters", {}).get("bytes"):
            if not self._await(lambda: len(self._received) >= size):
                return None
            message["bytes"], self._received = self._received[:size], self._received[size:]
        return message

    def _await(self, is_enough):
        while not is_enough():
            try:
                chunk = self.socket.recv(1 << 20)
            except ConnectionResetError:
                return False
            if not chunk:
                return False
            self._received += chunk
        return True

    def call(self, method, **parameters):
        self.send(encode(method, parameters))
        return self.receive()
