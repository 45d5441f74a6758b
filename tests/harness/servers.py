"""Other people's servers, run on loopback for the length of a test."""
import contextlib
import socket
import subprocess

from .wait import wait_until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def serving(command, port, log_path):
    """Runs COMMAND, from the moment that it accepts connections on PORT."""
    def accepts():
        assert process.poll() is None, log_path.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with open(log_path, "w") as log:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    try:
        wait_until(accepts, f"port {port}")
        yield process
    finally:
        process.terminate()
        process.wait()
