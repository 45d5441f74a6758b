"""A Varlink client that shares no code with the product."""
import json
import socket

from .wait import TIMEOUT

RECORDER = "io.perfcmp.Recorder"


def encode(method, parameters=None, **flags):
    return json.dumps({"method": method, "parameters": parameters or {}, **flags}).encode() + b"\0"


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
        """The next message, or None once the daemon has hung up."""
        while b"\0" not in self._received:
            try:
                chunk = self.socket.recv(1 << 20)
            except ConnectionResetError:
                return None
            if not chunk:
                return None
            self._received += chunk
        message, self._received = self._received.split(b"\0", 1)
        return json.loads(message.decode("utf-8"))

    def call(self, method, **parameters):
        self.send(encode(method, parameters))
        return self.receive()
