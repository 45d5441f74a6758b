#!/usr/bin/python3
"""What `limits` predicts for six loads, against what cpu.stat then counts. The loads run side by side, as on any host.

In a guest: ./dev guest v17 --cpus 2 -c 'python3 bench/limit_accuracy.py'
"""
import contextlib
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from harness.cgroup import Cgroup  # noqa: E402
from harness.daemon import Daemon  # noqa: E402
from harness.load import Load  # noqa: E402
from harness.paths import PLACE  # noqa: E402
from harness.stretch import CONFIG, Stretch  # noqa: E402

SECONDS = int(os.environ.get("SECONDS_EACH", 60))
TOLERANCE = 0.03 if PLACE == "host" else 0.05
TARGET = 0.01
SPARE = 1.5
# Options of the load tool, and three limits. Each load takes about an eighth of a CPU. A periodic one that kept
# step with the periods would be throttled or not by its phase, which differs from run to run.
LOADS: dict[str, tuple[dict[str, float], list[float]]] = {
    "Poisson, 1 thread": ({"seed": 1, "rate": 25, "work": 5000}, [0.16, 0.2, 0.27]),
    "Poisson, 4 threads": ({"seed": 2, "rate": 16, "work": 8000, "threads": 4}, [0.18, 0.22, 0.3]),
    "periodic, 1 thread": ({"rate": 2.96, "work": 40000}, [0.16, 0.25, 0.35]),
    "periodic, 4 threads": ({"rate": 2.96, "batch": 4, "work": 10000, "threads": 4}, [0.16, 0.25, 0.35]),
    "bursty, 1 thread": ({"seed": 3, "rate": 4, "batch": 6, "work": 5000}, [0.2, 0.35, 0.5]),
    "bursty, 4 threads": ({"seed": 4, "rate": 4, "batch": 8, "work": 4000, "threads": 4}, [0.2, 0.4, 0.55]),
}


class Rig:
    def __init__(self, stack: contextlib.ExitStack) -> None:
        top = Cgroup(f"/perfcmp-bench-{os.urandom(4).hex()}")
        stack.callback(top.remove)
        self.daemon = Daemon(Path(stack.enter_context(tempfile.TemporaryDirectory())), CONFIG, interval=None).start()
        stack.callback(self.daemon.stop)
        self.groups = {name: top.make(name) for name in LOADS}
        self.loads = [Load("serve", self.groups[name], held=True, **options) for name, (options, _) in LOADS.items()]
        for load in self.loads:
            stack.callback(load.stop)

    def run(self, limits: dict[str, float]) -> tuple[dict[str, Any], dict[str, float]]:
        """Returns each load's row of `limits`, and for those with a limit the share that cpu.stat has."""
        for name, group in self.groups.items():
            group.set_limit(limits.get(name))
        self.daemon.wait_epochs(2)
        with Stretch(self.daemon, *self.loads) as stretch:
            before = {name: group.cpu_stat() for name, group in self.groups.items()}
            time.sleep(SECONDS)
            shares = {name: self.groups[name].throttled_share(before[name]) for name in limits}
        return {name: stretch.limits(group, *(f"--try={cpus}" for cpus in LOADS[name][1]))
                for name, group in self.groups.items()}, shares


def main() -> int:
    with contextlib.ExitStack() as stack:
        rig = Rig(stack)
        free, _ = rig.run({})
        runs = [rig.run({name: limits[i] for name, (_, limits) in LOADS.items()}) for i in range(3)]
        tight = runs[0][0]
        trials = []
        for rows, _ in runs[:2]:
            advised = {name: row["recommended_cpus"] for name, row in rows.items()}
            lowered = {name: cpus / SPARE for name, cpus in advised.items()}
            trials.append((advised, rig.run(advised)[1], rig.run(lowered)[1]))

    n_missed = 0

    def verdict(holds: bool) -> str:
        nonlocal n_missed
        n_missed += not holds
        return "" if holds else " MISSED"

    print(f"Shares of periods throttled, in runs of {SECONDS} s. The bounds are from the run under the first limit.")
    for name, (_, limits) in LOADS.items():
        print(f"{name}, {free[name]['cpus']:.2f} CPUs, {free[name]['recommended_cpus']:g} recommended unlimited:")
        for i, cpus in enumerate(limits):
            truth, predicted, bounds = runs[i][1][name], free[name]["tried"][i], tight[name]["tried"][i]
            share, low, high = predicted["throttled_share"], bounds["low"], bounds["high"]
            print(f"  at {cpus:.2f}: counted {truth:5.1%}, predicted {share:5.1%}"
                  f"{verdict(abs(share - truth) <= TOLERANCE)}, bounds {low:5.1%} to {high:5.1%}"
                  f"{verdict(i == 0 or low <= truth <= high)}")
        for cpus, (advised, applied, lowered) in zip(limits, trials):
            print(f"  recommended {advised[name]:g} from the run at {cpus:.2f}:"
                  f" counted {applied[name]:.1%}{verdict(applied[name] <= TARGET)},"
                  f" and {lowered[name]:.1%} at two thirds of it{verdict(lowered[name] > TARGET)}")
    return 1 if n_missed else 0


if __name__ == "__main__":
    sys.exit(main())
