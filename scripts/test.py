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
ASAN = BUILD / "asan"
TSAN = BUILD / "tsan"
RESULTS = BUILD / "test-results"


@dataclass
class Suite:
    name: str
    command: list[str]
    report: Path    # JUnit XML


def pytest_suite(name: str, *arguments: str, guest: str = "") -> Suite:
    report = RESULTS / f"{name}.xml"
    runner = ["harness", guest] if guest else ["pytest"]
    options = ["-q", "--durations=5", f"--junitxml={report}"]
    return Suite(name, [sys.executable, "-m", *runner, *options, *arguments], report)


def prefixed(suite: Suite, *prefix: str) -> Suite:
    return replace(suite, command=[*prefix, *suite.command])


def host_suites(name: str, markers: str) -> list[Suite]:
    sanitized = [prefixed(pytest_suite(f"{name}-{directory.name}", "tests/live", "-m", f"sanitized and {markers}"),
                          "env", f"PERFCMP_PROGRAMS={directory}") for directory in (ASAN, TSAN)]
    return [pytest_suite(name, "tests/live", "-m", markers), *sanitized]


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


def tally(counts: Counter[str]) -> str:
    return f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped"


def run(suite: Suite) -> Counter[str]:
    started = time.monotonic()
    suite.report.unlink(missing_ok=True)
    log = RESULTS / f"{suite.name}.log"
    with log.open("w") as output:
        status = subprocess.call(suite.command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    counts, skips = outcomes(suite.report) if suite.report.exists() else (Counter(), [])
    # A suite that crashed or ran nothing has no failed case to show for it.
    if (status or not counts) and not counts["failed"]:
        counts["failed"] += 1
    details = [log.read_text(errors="replace")] if counts["failed"] else skips
    print(*details, f"{suite.name}: {tally(counts)} in {time.monotonic() - started:.0f} s", sep="\n", flush=True)
    return counts


def build_sanitized(directory: Path, sanitizers: str, *arguments: str) -> bool:
    """By clang, so that both compilers' warnings are heard."""
    options = [f"-Db_sanitize={sanitizers}", "-Db_lundef=false", "-Doptimization=1",
               "-Dc_args=-fno-sanitize-recover=all"]
    return subprocess.call(["scripts/build", directory, *options, *arguments], env={**os.environ, "CC": "clang"}) == 0


def batch_suites(quick: bool) -> list[Suite]:
    """Those that keep no time come first, while the calm tests run; then the longest, so that no CPU is left idle."""
    untimed = [unit_suite("unit-asan", ASAN), pytest_suite("cli", "tests/cli"), unit_suite("unit", BUILD)]
    if quick:
        return untimed
    kernels = [pytest_suite(f"live-{name}", "tests/live", guest=name) for name in ("v16", "v17", "v15")]
    scenarios = {path.stem[5:]: path for path in sorted(Path("tests/guest").glob("test_*.py"))}
    suites = {name: pytest_suite(f"guest-{name}", str(path)) for name, path in scenarios.items()}
    return [suites.pop("package"), suites.pop("fresh_clone"), suites.pop("large_host"), *untimed, *kernels,
            suites.pop("history_boots"), *suites.values()]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="leave out the guests")
    quick = parser.parse_args().quick

    total: Counter[str] = Counter()
    if (subprocess.call(["scripts/build", BUILD, "-Dtests=enabled"]) == 0
            and build_sanitized(ASAN, "address,undefined", "-Dtests=enabled")
            and build_sanitized(TSAN, "thread", "perfcmpd", "perfcmpctl")):
        shutil.rmtree(RESULTS, ignore_errors=True)
        RESULTS.mkdir()
        print(f"Running the suites; their logs are in {RESULTS}", flush=True)
        # Alone, because these stage contention on the host's own CPUs.
        total = sum(map(run, host_suites("live", "not calm")), total)
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            batch = pool.map(run, [prefixed(suite, "nice", "-n", "19") for suite in batch_suites(quick)])
            total = sum(map(run, host_suites("calm", "calm")), total)
            total = sum(batch, total)
    else:
        total["failed"] += 1
    print(tally(total))
    return 1 if total["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
