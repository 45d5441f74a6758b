"""Waiting for conditions. Timeouts only end a test that has already failed, so they are generous."""
import time

from .paths import PLACE

TIMEOUT = 60 if PLACE == "host" else 180
POLL = 0.02 if PLACE == "host" else 0.2


def wait_until(condition, what="a condition", timeout=TIMEOUT, poll=POLL):
    """Calls condition() until it returns something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what} after {timeout} s"
        time.sleep(poll)
    return value
