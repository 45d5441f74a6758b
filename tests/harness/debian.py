"""Fetches Debian packages for the guests into a cache, without installing anything on the host."""
import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "perfcmp-guests"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def check(*command, **options):
    """Runs a command and returns its output. A failure raises an error that quotes the output."""
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(f"{command[0]} exited with {done.returncode}:\n{done.stdout[-4000:]}{done.stderr[-4000:]}")
    return done.stdout


def cached(name, recipe, fill):
    """The cache's directory for NAME, which fill(directory) makes once for each distinct recipe."""
    path = CACHE / f"{name}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:8]}"
    if path.exists():
        return path
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            print(f"preparing {path}", file=sys.stderr, flush=True)
            partial = path.with_name(path.name + ".partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            fill(partial)
            partial.rename(path)
    return path


def source_line(suite, kind="deb"):
    """A sources.list line for SUITE, from the mirror that the host's apt uses."""
    label = "Debian-Security" if suite.endswith("-security") else "Debian"
    mirrors = check("apt-get", "indextargets", "--format", "$(REPO_URI)", f"Label: {label}").split()
    if not mirrors:
        raise RuntimeError(f"apt knows no {label} mirror: configure one and run apt-get update")
    return f"{kind} [signed-by={KEYRING}] {mirrors[0]} {suite} main"


class Archive:
    """A private apt, with its own lists, for some suites and one architecture."""

    def __init__(self, suites, arch, kind="deb"):
        self.directory = tempfile.TemporaryDirectory(prefix="apt-", dir=CACHE)
        state = Path(self.directory.name)
        self.debs = state / "archives"
        for directory in (state / "lists/partial", self.debs / "partial", state / "empty"):
            directory.mkdir(parents=True)
        (state / "status").touch()
        (state / "sources.list").write_text("".join(source_line(suite, kind) + "\n" for suite in suites))
        settings = {
            "Dir::State": state, "Dir::State::status": state / "status", "Dir::Cache": state,
            "Dir::Cache::pkgcache": "pkgcache.bin", "Dir::Etc::sourcelist": state / "sources.list",
            "Dir::Etc::sourceparts": state / "empty", "Dir::Etc::preferencesparts": state / "empty",
            "APT::Architecture": arch, "APT::Architectures": arch, "APT::Default-Release": suites[-1],
            "APT::Install-Recommends": "false", "APT::Sandbox::User": "root", "Acquire::Retries": 3,
        }
        self.options = [f"-o{key}={value}" for key, value in settings.items()]
        check("apt-get", *self.options, "update", "--error-on=any")

    def dependencies(self, package):
        return re.findall(r"^ *Depends: (\S+)", check("apt-cache", *self.options, "depends", package), re.M)

    def unpack(self, packages, destination, with_dependencies=False):
        verb = ["install", "--download-only", "--yes"] if with_dependencies else ["download"]
        check("apt-get", *self.options, *verb, *packages, cwd=self.debs)
        for deb in self.debs.glob("*.deb"):
            check("dpkg", "-x", deb, destination)
            deb.unlink()

    def unpack_source(self, package, destination):
        """In an archive of the kind deb-src."""
        check("apt-get", *self.options, "source", "--download-only", package, cwd=self.debs)
        check("dpkg-source", "--no-copy", "-x", next(self.debs.glob("*.dsc")), destination)
