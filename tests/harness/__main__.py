"""Runs live tests or a shell command in one guest and shows the output as it comes. This is `./dev guest`."""
import argparse
import contextlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from .guest import Guest, make_disk
from .images import KERNELS
from .paths import SOURCE


def follow(boot, timeout):
    deadline = time.monotonic() + timeout
    with open(boot.share / "output", "rb") as output:
        while True:
            last = not boot.running or time.monotonic() > deadline
            sys.stdout.buffer.write(output.read())
            sys.stdout.flush()
            if last:
                return boot.wait(timeout=0)
            time.sleep(0.2)


def pytest_script(kernel, arguments):
    """A script that runs the tests that ARGUMENTS select for KERNEL, or None if there are none.

    Collecting on the host first spares the guest from importing other files and from compiling these.
    """
    if not any(os.path.exists(argument.partition("::")[0]) for argument in arguments):
        arguments = [*arguments, "tests/live"]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    collect = [sys.executable, "-m", "pytest", "--place", kernel, "--collect-only", *arguments, "--verbosity=-1"]
    listing = subprocess.run(collect, cwd=SOURCE, env=environment, stdout=subprocess.PIPE, text=True)
    if listing.returncode not in (0, 5):
        sys.exit(listing.stdout)
    needed = {line.partition("::")[0] for line in listing.stdout.splitlines() if "::" in line}
    if not needed:
        return None
    others = {str(path.relative_to(SOURCE)) for path in SOURCE.glob("tests/live/test_*.py")} - needed
    options = [*(f"--ignore={path}" for path in others), "--junitxml=/share/junit.xml", "--no-header"]
    return shlex.join(["env", f"CI={os.environ.get('CI', '')}", sys.executable, "-m", "pytest", *options, *arguments])


def main():
    parser = argparse.ArgumentParser(prog="./dev guest", description=__doc__, allow_abbrev=False,
                                     epilog="Other arguments go to pytest in the guest.")
    parser.add_argument("kernel", choices=KERNELS)
    parser.add_argument("-c", dest="script", help="run this shell command instead of tests")
    parser.add_argument("--cpus", type=int, default=Guest.cpus)
    parser.add_argument("--cgroups", choices=("v2", "hybrid", "v1"), default=Guest.cgroups)
    parser.add_argument("--kernel-args", default="")
    parser.add_argument("--timeout", type=int, default=1500, help="in seconds")
    parser.add_argument("--junitxml", help="where to put the tests' results")
    options, arguments = parser.parse_known_args()
    if options.kernel == "arm64" and not options.script:
        parser.error("the arm64 guest has no Python: give it a shell command with -c")

    script = options.script or pytest_script(options.kernel, arguments)
    if script is None:
        sys.exit(f"no selected test is marked for {options.kernel}")
    guest = Guest(options.kernel, cpus=options.cpus, cgroups=options.cgroups, kernel_args=options.kernel_args)
    with contextlib.ExitStack() as stack:
        if not options.script:
            guest.disk = make_disk(Path(stack.enter_context(tempfile.TemporaryDirectory()), "disk"))
        boot = stack.enter_context(guest.start(script))
        status = follow(boot, options.timeout)
        print(boot.read("console"), end="", file=sys.stderr)
        if options.script and (boot.share / "perfcmpd.log").exists():
            print(boot.read("perfcmpd.log"), end="", file=sys.stderr)
        if options.junitxml:
            shutil.copy(boot.share / "junit.xml", options.junitxml)
    return status


sys.exit(main())
