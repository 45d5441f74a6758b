#!/usr/bin/python3
"""What sampling adds to the daemon's CPU time and memory: two daemons, with and without, watch the same load."""
import contextlib
import os
import re
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from harness.daemon import Daemon  # noqa: E402
from harness.load import Load, task_totals  # noqa: E402

WARM_UP_SECONDS = 3
SECONDS = 15


def cpu_ms(daemon: Any) -> float:
    """With its readers'. Asking `status` would have the daemon sample, and read the symbols of, perfcmpctl."""
    opener = Path(f"/proc/{daemon.pids()[1]}/stat").read_text().split()
    reader_ms = (int(opener[15]) + int(opener[16])) * 1000 / os.sysconf("SC_CLK_TCK")
    return float(task_totals(*daemon.pids())["cpu_time_ns"]) / 1e6 + reader_ms


def pss_mib(daemon: Any) -> float:
    text = "".join(Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in daemon.pids())
    return sum(map(int, re.findall(r"^Pss: +(\d+)", text, re.MULTILINE))) / 1024


def main() -> None:
    with contextlib.ExitStack() as stack:
        daemons = []
        for enabled in ("no", "yes"):
            directory = stack.enter_context(tempfile.TemporaryDirectory())
            os.chmod(directory, 0o755)
            daemons.append(Daemon(Path(directory), f"[profile]\nenabled = {enabled}\n", interval=None).start())
            stack.callback(daemons[-1].stop)

        for mode in ("spin", "fork"):
            with contextlib.ExitStack() as loads:
                for cpu in os.sched_getaffinity(0):
                    loads.callback(Load(mode, cpus=[cpu]).stop)
                time.sleep(WARM_UP_SECONDS)
                before = [cpu_ms(daemon) for daemon in daemons]
                time.sleep(SECONDS)
                off, on = ((cpu_ms(daemon) - start) / SECONDS for daemon, start in zip(daemons, before))
            print(f"every CPU in `load {mode}`: {off:.2f} ms a second without sampling, {on:.2f} with; "
                  f"PSS {pss_mib(daemons[0]):.1f} and {pss_mib(daemons[1]):.1f} MiB")


if __name__ == "__main__":
    main()
