"""Runs every suite, as many at once as there are CPUs, and ends with one line that counts the cases."""
import argparse
import os
import shutil
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree import ElementTree

BUILD = Path(os.environ["PERFCMP_BUILD"]).resolve()
SANITIZED = BUILD / "sanitized"
RESULTS = BUILD / "test-results"


@dataclass
class Suite:
    name: str
    command: list[str]
    report: Path    # JUnit XML
    tests: tuple[str, ...] = ()
    # Staging contention on a real kernel can miss, as when the host stalls an emulated CPU.
    is_staged: bool = False


def pytest_suite(name: str, tests: str, guest: str = "") -> Suite:
    report = RESULTS / f"{name}.xml"
    runner = ["harness", guest] if guest else ["pytest"]
    return Suite(name, [sys.executable, "-m", *runner, "-q", "--durations=5", f"--junitxml={report}"], report,
                 (tests,), is_staged=tests != "tests/cli")


def unit_suite(name: str, directory: Path) -> Suite:
    command = ["meson", "test", "-C", str(directory), "--suite=unit", "--num-processes=1", "--print-errorlogs"]
    return Suite(name, command, directory / "meson-logs/testlog.junit.xml")


def outcomes(report: Path) -> tuple[Counter[str], list[str]]:
    """Counts the cases in a report, and lists those that were skipped with their reasons."""
    counts: Counter[str] = Counter()
    skips = []
    for case in ElementTree.parse(report).iter("testcase"):
        if case.find("failure") is not None or case.find("error") is not None:
            counts["failed"] += 1
        elif (skip := case.find("skipped")) is not None:
            counts["skipped"] += 1
            skips.append(f"  skipped {case.get('name')}: {skip.get('message', 'see the log')}")
        else:
            counts["passed"] += 1
    return counts, skips


def failed_tests(report: Path) -> tuple[str, ...]:
    """As pytest names them; none if a whole file could not be read."""
    cases = [case for case in ElementTree.parse(report).iter("testcase")
             if case.find("failure") is not None or case.find("error") is not None]
    if not all(case.get("classname") for case in cases):
        return ()
    return tuple({f"{case.attrib['classname'].replace('.', '/')}.py::{case.get('name')}": 0 for case in cases})


def tally(counts: Counter[str]) -> str:
    return f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped"


def run(suite: Suite) -> Counter[str]:
    started = time.monotonic()
    suite.report.unlink(missing_ok=True)
    log = RESULTS / f"{suite.name}.log"
    with log.open("w") as output:
        status = subprocess.call([*suite.command, *suite.tests],
                                 stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    counts, skips = outcomes(suite.report) if suite.report.exists() else (Counter(), [])
    # A suite that crashed or ran nothing has no failed case to show for it.
    if (status or not counts) and not counts["failed"]:
        counts["failed"] += 1
    details = [log.read_text(errors="replace")] if counts["failed"] else skips
    print(*details, f"{suite.name}: {tally(counts)} in {time.monotonic() - started:.0f} s", sep="\n", flush=True)

    again = failed_tests(suite.report) if suite.is_staged and suite.report.exists() else ()
    if again:
        print(f"{suite.name}: staging these a second and last time:", *again, sep="\n  ", flush=True)
        del counts["failed"]
        counts += run(replace(suite, name=f"{suite.name}-again", tests=again, is_staged=False))
    return counts


def build(directory: Path) -> bool:
    return subprocess.call(["scripts/build", directory]) == 0


def build_sanitized() -> bool:
    """By clang, so that both compilers' warnings are heard."""
    if not (SANITIZED / "build.ninja").exists():
        options = ["-Db_sanitize=address,undefined", "-Db_lundef=false", "-Doptimization=1",
                   "-Dc_args=-fno-sanitize-recover=all"]
        subprocess.call(["meson", "setup", *options, SANITIZED], env={**os.environ, "CC": "clang"},
                        stdout=subprocess.DEVNULL)
    return build(SANITIZED)


def guest_suites() -> list[Suite]:
    kernels = [pytest_suite(f"live-{name}", "tests/live", guest=name) for name in ("v15", "v16", "v17")]
    scenarios = {path.stem[5:]: path for path in sorted(Path("tests/guest").glob("test_*.py"))}
    suites = {name: pytest_suite(f"guest-{name}", str(path)) for name, path in scenarios.items()}
    # The longest go first, so that no CPU is left idle at the end.
    return [suites.pop("package"), *kernels, *suites.values()]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="leave out the guests")
    quick = parser.parse_args().quick

    total: Counter[str] = Counter()
    if build(BUILD):
        total["failed"] += not build_sanitized()
        shutil.rmtree(RESULTS, ignore_errors=True)
        RESULTS.mkdir()
        print(f"Running the suites; their logs are in {RESULTS}", flush=True)
        # Alone, because these stage contention on the host's own CPUs.
        total += run(pytest_suite("live", "tests/live"))
        suites = [] if quick else guest_suites()
        suites += [pytest_suite("cli", "tests/cli"), unit_suite("unit-sanitized", SANITIZED),
                   unit_suite("unit", BUILD)]
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            total = sum(pool.map(run, suites), total)
    else:
        total["failed"] += 1
    print(tally(total))
    return 1 if total["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
