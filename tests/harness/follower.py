"""`perfcmpctl alerts --follow` with a folder of hooks."""
import json
import re
import signal
import subprocess
from pathlib import Path

from .wait import TIMEOUT, wait_until

# Each run leaves its input and its environment in files of its own, and then its number in the list of runs.
RECORDING_HOOK = """
cat >"$OUT/$$.json"
cat /proc/$$/environ >"$OUT/$$.env"
echo $$ >>"$OUT/runs"
"""


class Follower:
    """Keeps its hooks, cursor and log in DIRECTORY, so it can be stopped and started again."""

    def __init__(self, ctl, directory):
        self.ctl = ctl
        self.hooks = directory / "hooks"
        self.out = directory / "out"
        self.state = directory / "state"
        self.process = None
        self._log_path = directory / "log"
        for folder in self.hooks, self.out, self.state:
            folder.mkdir()

    def add_hook(self, name="record", script=RECORDING_HOOK):
        """SCRIPT is for sh, and finds a folder for its results in $OUT."""
        (self.hooks / name).write_text(f"#!/bin/sh\n{script}")
        (self.hooks / name).chmod(0o755)

    def start(self, *args, env=None):
        with open(self._log_path, "a") as log:
            self.process = self.ctl.popen("alerts", "--follow", "--hooks", self.hooks, *args, stdin=subprocess.DEVNULL,
                                          stdout=log, stderr=log, cwd=self.out,
                                          env={"OUT": str(self.out), "STATE_DIRECTORY": str(self.state), **(env or {})})
        wait_until(self._is_ready, "the follower")
        return self

    def _is_ready(self):
        """A cursor may be an earlier follower's, so this one must also have taken over SIGTERM."""
        blocked = re.search(r"SigBlk:\s*(\w+)", Path(f"/proc/{self.process.pid}/status").read_text())[1]
        # While it waits for a signal, the kernel shows that one as not blocked.
        waits = "sigtimedwait" in Path(f"/proc/{self.process.pid}/wchan").read_text()
        return (self.state / "cursor").exists() and (waits or int(blocked, 16) >> (signal.SIGTERM - 1) & 1)

    def stop(self):
        if self.process and self.process.returncode is None:
            self.process.send_signal(signal.SIGTERM)
            assert self.process.wait(TIMEOUT) == 0, self.log

    @property
    def log(self):
        return self._log_path.read_text() if self._log_path.exists() else ""

    def lines(self, name):
        """Of a file that hooks write in $OUT."""
        return (self.out / name).read_text().splitlines() if (self.out / name).exists() else []

    def records(self, count=0):
        """What the recording hook was given, in order, once that is at least COUNT records."""
        wait_until(lambda: len(self.lines("runs")) >= count, f"{count} runs of the hook")
        return [json.loads((self.out / f"{run}.json").read_text()) for run in self.lines("runs")]

    def variables(self, index):
        """The environment of one of its runs."""
        entries = (self.out / f"{self.lines('runs')[index]}.env").read_text().split("\0")
        return dict(entry.split("=", 1) for entry in entries if entry)
