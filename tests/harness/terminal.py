"""A full-screen program in a tmux server of its own."""
import itertools
import os
import shlex
import subprocess

from .wait import wait_until

# A server that is still exiting holds on to its socket.
SERVERS = itertools.count()


class Terminal:
    def __init__(self, directory, command, env, columns=80, lines=24):
        self._tmux = ["tmux", "-u", "-f", "/dev/null", "-S", directory / f"tmux-{next(SERVERS)}"]
        variables = [f"{name}={value}" for name, value in {"LC_ALL": "C.UTF-8", **env}.items()]
        script = f'env {shlex.join([*variables, *map(str, command)])}; echo "exit status $?"; exec cat'
        self._run("new-session", "-d", "-x", columns, "-y", lines, "sh", "-c", script, ";", "set", "status", "off")
        self.resize(columns, lines)

    def _run(self, *args):
        env = {name: value for name, value in os.environ.items() if name not in ("TMUX", "NO_COLOR")}
        return subprocess.run([*self._tmux, *map(str, args)], env=env, check=True, capture_output=True,
                              encoding="utf-8").stdout

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if failure:
            print(self.screen())
        self._run("kill-server")

    def screen(self, with_colours=False):
        return self._run("capture-pane", "-p", *(["-e"] if with_colours else []))

    def press(self, *keys):
        self._run("send-keys", *keys)

    def resize(self, columns, lines):
        self._run("resize-window", "-x", columns, "-y", lines)

    def wait(self, condition):
        """Returns the screen once it contains a text, or satisfies a function."""
        holds = (lambda screen: condition in screen) if isinstance(condition, str) else condition
        return wait_until(lambda: holds(screen := self.screen()) and screen, f"{condition!r} on the screen", poll=0.05)
