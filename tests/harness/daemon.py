"""A private perfcmpd."""
import json
import os
import signal
import subprocess
from pathlib import Path

from .ctl import Ctl
from .paths import PLACE, PROGRAMS, SOURCE, tool
from .wait import TIMEOUT, wait_until

DEFAULT_INTERVAL = "200ms" if PLACE == "host" else "500ms"


class Daemon:
    """Keeps its socket, configuration, state and log in DIRECTORY, so it can be stopped and started again.

    An INTERVAL of None leaves it to the configuration. PREFIX is a command to run it under, such as taskset. USER
    starts it without root. PROGRAMS is the folder of another build.
    """

    def __init__(self, directory, config="", interval=DEFAULT_INTERVAL, args=(), prefix=(), env=None, user=None,
                 programs=PROGRAMS):
        self.directory = directory
        self.socket = directory / "socket"
        self.state_dir = directory / "state"
        self.config_path = directory / "perfcmpd.conf"
        self.ctl = Ctl(self.socket, programs)
        self.programs = programs
        self.process = None
        self.config_path.write_text(config)
        self._log_path = directory / "log"
        self._env = {**os.environ, **(env or {})}
        self.interval = interval
        self._args = list(args)
        self._prefix = list(prefix)
        if user:
            subprocess.run(["chown", f"{user}:", directory], check=True)
            self._prefix += ["setpriv", f"--reuid={user}", f"--regid={directory.stat().st_gid}", "--clear-groups"]

    def command(self):
        return [*self._prefix, self.programs / "perfcmpd", "--config", self.config_path, "--socket", self.socket,
                "--state-dir", self.state_dir, *(["--interval", self.interval] if self.interval else []), *self._args]

    def backfill(self, recording=SOURCE / "tests/data/recording/sample.pcmp", short_lived_cgroups=0, incidents=0):
        """Gives a stopped daemon eight days of history; see tests/tools/backfill-history.c."""
        history = self.state_dir / "history"
        history.mkdir(parents=True, exist_ok=True)
        subprocess.run([tool("backfill-history"), recording, str(short_lived_cgroups), str(incidents)], cwd=history,
                       check=True)

    def start(self, wait=True):
        """Starts the daemon and, unless told otherwise, waits until it has made an epoch."""
        with open(self._log_path, "a") as log:
            self.process = subprocess.Popen(self.command(), env=self._env, stdin=subprocess.DEVNULL, stdout=log,
                                            stderr=log, start_new_session=True)
        if wait:
            status = wait_until(self._status_if_serving, "the daemon's socket")
            self.wait_epoch((status["epochs"] or 0) + 1)
        return self

    def _status_if_serving(self):
        assert self.running, f"perfcmpd exited with {self.process.returncode}:\n{self.log}"
        if not self.socket.exists():
            return None
        done = self.ctl.run("status", "--json", status=None)
        return json.loads(done.stdout) if done.returncode == 0 else None

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    @property
    def pid(self):
        return self.process.pid

    def pids(self):
        """The process that was started and its children."""
        with open(f"/proc/{self.pid}/task/{self.pid}/children") as children:
            return [self.pid, *map(int, children.read().split())]

    def working_memory(self):
        """Private bytes, less history and symbols, which have budgets of their own and grow with what is recorded."""
        status = self.status()
        profile = next(source["details"] for source in status["sources"] if source["name"] == "profile")
        resident, shared = map(int, Path(f"/proc/{status['pid']}/statm").read_text().split()[1:3])
        return ((resident - shared) * os.sysconf("SC_PAGESIZE") - status["store"]["memory_bytes"]
                - profile.get("symbol_bytes", 0))

    @property
    def log(self):
        return self._log_path.read_text(errors="replace")

    def wait_log(self, text):
        wait_until(lambda: text in self.log, f"{text!r} in the log")

    def status(self):
        return self.ctl.json("status")

    def epoch(self):
        """The number of the newest complete epoch."""
        return self.status()["epochs"] or 0

    def wait_epoch(self, number):
        """Waits until epoch NUMBER is complete, and returns the newest epoch's number."""
        return wait_until(lambda: (newest := self.epoch()) >= number and newest, f"epoch {number}",
                          poll=0.05 if PLACE == "host" else 0.25)

    def wait_epochs(self, count=1):
        """Waits for COUNT more epochs to end. All that happened before the call is in them or in earlier ones."""
        return self.wait_epoch(self.epoch() + count)

    def signal(self, number):
        self.process.send_signal(number)

    def reload(self, config):
        """Replaces the configuration and sends SIGHUP."""
        self.config_path.write_text(config)
        self.signal(signal.SIGHUP)

    def stop(self):
        """Asks the daemon to exit, and checks that it does so cleanly."""
        self.signal(signal.SIGCONT)
        self.signal(signal.SIGTERM)
        try:
            status = self.process.wait(TIMEOUT)
        except subprocess.TimeoutExpired:
            self.kill()
            raise
        assert status == 0, f"perfcmpd exited with {status}:\n{self.log}"

    def kill(self):
        """SIGKILL for all its processes."""
        os.killpg(self.pid, signal.SIGKILL)
        self.process.wait()
