"""Runs perfcmpctl."""
import json
import os
import subprocess

from .paths import PROGRAMS
from .wait import TIMEOUT


class Ctl:
    """perfcmpctl, pointed at one socket. Arguments may be text, bytes, paths or numbers."""

    def __init__(self, socket, programs=PROGRAMS):
        self.socket = socket
        self._program = programs / "perfcmpctl"

    def environment(self, extra=None):
        return {**os.environ, "PERFCMP_SOCKET": str(self.socket), **(extra or {})}

    def command(self, *args):
        return [self._program, *(arg if isinstance(arg, bytes) else str(arg) for arg in args)]

    def run(self, *args, status=0, env=None, **options):
        """Returns the CompletedProcess, after checking its exit status unless STATUS is None.

        ENV adds to the environment, and other options go to subprocess.run(). Output must be valid UTF-8.
        """
        defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8", "timeout": TIMEOUT}
        if "input" not in options:
            defaults["stdin"] = subprocess.DEVNULL
        done = subprocess.run(self.command(*args), env=self.environment(env), **{**defaults, **options})
        assert status in (None, done.returncode), (
            f"perfcmpctl {' '.join(map(str, args))} exited with {done.returncode}, not {status}:\n{done.stderr}")
        return done

    def __call__(self, *args, **options):
        """Returns what the command printed."""
        return self.run(*args, **options).stdout

    def json(self, *args, **options):
        return json.loads(self("--json", *args, **options))

    def error(self, *args, status=1, **options):
        """Returns the message of a command that must fail."""
        return self.run(*args, status=status, **options).stderr

    def popen(self, *args, env=None, **options):
        return subprocess.Popen(self.command(*args), env=self.environment(env), **options)
