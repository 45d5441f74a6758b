#!/usr/bin/python3
"""How the time and memory of `report` grow with a dump's size, and what one reading of 256 CPUs costs."""
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from harness import paths  # noqa: E402
from harness.schedstat import big_host  # noqa: E402

ROUNDS = 3
GROWTH_BAR = 1.5
READINGS = 100


def report(path: Path, *options: str) -> tuple[float, int]:
    """The least seconds of a few runs, and the peak of memory in bytes."""
    def once() -> tuple[float, int]:
        start = time.perf_counter()
        # GNU time forks from a small process, so the peak is not this interpreter's.
        done = subprocess.run(["/usr/bin/time", "-f", "%M", str(paths.PERFCMPCTL), "report", "-i", str(path), *options],
                              stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
        return time.perf_counter() - start, 1024 * int(done.stderr)
    return min(once() for _ in range(ROUNDS))


def main() -> int:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "dumps")
        per_byte = []
        for n_cpus in 512, 1024, 2048, 4096:
            size = path.write_text(big_host(n_cpus))
            seconds, peak = report(path)
            per_byte.append((seconds / size, peak / size))
            print(f"{n_cpus:5} CPUs, {size / 1e6:5.1f} MB: {seconds * 1e3:6.0f} ms, {peak / 1e6:5.1f} MB of memory")

        last = "version" + big_host(256).rpartition("version")[2]
        path.write_text(last * READINGS)
        print(f"parsing and subtracting one reading of 256 CPUs: {report(path, '-C', '0')[0] / READINGS * 1e3:.1f} ms")

    growth = max(large / small for large, small in zip(per_byte[-1], per_byte[-2]))
    print(f"cost per byte at 4,096 CPUs over that at 2,048: {growth:.2f} (at most {GROWTH_BAR})")
    return int(growth > GROWTH_BAR)


if __name__ == "__main__":
    sys.exit(main())
