#!/usr/bin/python3
"""What each counter read adds to a switch between two cgroups, on top of the probe, in interleaved rounds."""
import os
import sys
import tempfile
import time
from pathlib import Path

from switch_cost import PingPong  # It also puts the harness on the path.

from harness.counting import reading_time_ns, reconfigure, schedules
from harness.daemon import Daemon

ROUNDS = 7
FIRST = "page-faults"
FURTHER = [f"{event}:{mode}" for event in ("page-faults", "minor-faults", "major-faults", "migrations")
           for mode in "uk"]
HARDWARE = ["cycles", "instructions"]

# The events, and the budget.
CASES: dict[str, tuple[list[str], str]] = {
    "none": ([], "100%"),
    "first": ([FIRST], "100%"),
    "further": ([FIRST, *FURTHER], "100%"),
    "stopwatch": ([FIRST, "cpu-clock"], "100%"),
    "hardware": ([FIRST, *HARDWARE], "100%"),
    "budgeted": ([FIRST, *FURTHER], "0.5%"),
}


def count(daemon: Daemon, events: list[str], budget: str) -> bool:
    """Returns whether the daemon now counts all the events."""
    listed = f"{{{','.join(events)}}}" if events else ""
    reconfigure(daemon, f"[counters]\nevents = {listed}\ntopdown_level = 0\npart_time = 100%\nbudget = {budget}\n")
    return sorted(name for name, schedule in schedules(daemon).items() if schedule != "never") == sorted(events)


def measure(daemon: Daemon, game: PingPong) -> dict[str, float]:
    """The best time for a switch in each case that this machine can count."""
    times: dict[str, list[float]] = {}
    for _ in range(ROUNDS):
        for name, (events, budget) in CASES.items():
            if count(daemon, events, budget):
                times.setdefault(name, []).append(game.ns_per_switch())
    return {name: min(results) for name, results in times.items()}


def share_spent_reading(daemon: Daemon, game: PingPong) -> float:
    assert count(daemon, *CASES["budgeted"])
    game.ns_per_switch()
    began, spent = time.monotonic_ns(), reading_time_ns(daemon)
    while time.monotonic_ns() - began < 3e9:
        game.ns_per_switch()
    return float(reading_time_ns(daemon) - spent) / (time.monotonic_ns() - began)


def main() -> int:
    with tempfile.TemporaryDirectory() as directory, PingPong() as game:
        os.chmod(directory, 0o755)
        daemon = Daemon(Path(directory), interval=None).start()
        try:
            ns = measure(daemon, game)
            spent = share_spent_reading(daemon, game)
        finally:
            daemon.stop()

    print(f"A switch takes {ns['none']:.0f} ns with the probe and no counter. Best of {ROUNDS} rounds, it grows by:")
    print(f"  {ns['first'] - ns['none']:5.0f} ns for the first software counter, with the bookkeeping")
    print(f"  {(ns['further'] - ns['first']) / len(FURTHER):5.0f} ns for each further one")
    print(f"  {ns['stopwatch'] - ns['first']:5.0f} ns for cpu-clock, of which each hardware group has one")
    if "hardware" in ns:
        print(f"  {(ns['hardware'] - ns['stopwatch']) / len(HARDWARE):5.0f} ns for each hardware counter")
    else:
        print("    n/a    for each hardware counter: this machine has no PMU")
    print(f"  {ns['budgeted'] - ns['none']:5.0f} ns for {1 + len(FURTHER)} software counters under the default budget "
          f"of 0.5%; reading them took {spent:.2%} of a CPU, summed over all CPUs")
    return 0


if __name__ == "__main__":
    sys.exit(main())
