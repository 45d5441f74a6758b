#!/usr/bin/python3
"""Time and memory to read perf.data files of 200 MB, beside `perf report`: flat, and with both kinds of stack."""
import os
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from harness import paths, perf_data  # noqa: E402

FILE_SIZE = 200_000_000
ROUNDS = 3
N_CPUS = 8
N_PROCESSES = 16
SAMPLES_PER_BUFFER = 2500
BASE = 0x555500000000


def write_file(path: Path) -> None:
    """As perf writes them: each CPU's buffer in turn, then the end of the round. Some functions are much hotter."""
    program = paths.PERFCMPCTL
    chance = random.Random(1)
    functions = list(perf_data.functions(program).values())
    addresses = [BASE + chance.choice(functions) + chance.randrange(8) for _ in range(20000)]
    weights = [1 / rank for rank in range(1, len(addresses) + 1)]
    chunks = []
    for pid in range(1, N_PROCESSES + 1):
        chunks += [perf_data.comm(pid, f"worker{pid % 4}"),
                   perf_data.mmap(pid, BASE, 1 << 24, program, inode=program.stat().st_ino)]

    size = start = 0
    while size < FILE_SIZE:
        for cpu in range(N_CPUS):
            chosen = chance.choices(addresses, weights, k=SAMPLES_PER_BUFFER)
            chunks.append(b"".join(
                perf_data.sample(1 + (cpu + i // 50) % N_PROCESSES, address, start + i * N_CPUS + cpu + 1)
                for i, address in enumerate(chosen)))
            size += len(chunks[-1])
        chunks.append(perf_data.ROUND)
        start += SAMPLES_PER_BUFFER * N_CPUS
    path.write_bytes(perf_data.file_mode(chunks))


def measure(command: list[str]) -> tuple[float, float, str]:
    """Seconds, the peak resident size in MiB, and the output."""
    start = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{command[0]} failed"
    return time.monotonic() - start, usage.ru_maxrss / 1024, output


def record_stacks(file: str, kind: str) -> None:
    """Of a program that recurses, and of system calls."""
    loads = f"{paths.tool('call-stacks')} sort 10000000 & while :; do ls -lR /usr >/dev/null; done"
    with subprocess.Popen(["sh", "-c", loads], start_new_session=True, stderr=subprocess.DEVNULL) as load:
        subprocess.run(["perf", "record", "-q", "-a", "--no-bpf-event", "-N", "-e", "cpu-clock", "-F", "max"
                        if kind == "fp" else "4000",
                        "--call-graph", kind, f"--max-size={FILE_SIZE}B", "-o", file], stderr=subprocess.DEVNULL)
        os.killpg(load.pid, signal.SIGKILL)
    assert os.stat(file).st_size >= FILE_SIZE


def compare(title: str, file: str, bar: float, *options: str) -> bool:
    commands = {"perfcmpctl profile": [str(paths.PERFCMPCTL), "profile", *options, "-i", file],
                "perf report --stdio": ["perf", "report", "--stdio", "--no-inline", "-i", file]}
    rounds = [[measure(command) for command in commands.values()] for _ in range(ROUNDS)]
    hottest = [perf_data.table_rows(output)[0][:4] for _, _, output in rounds[0]]
    assert options or hottest[0] == hottest[1], f"the two disagree: {hottest}"
    seconds = [statistics.median(results[i][0] for results in rounds) for i in range(2)]
    memory = [max(results[i][1] for results in rounds) for i in range(2)]
    print(title)
    for i, name in enumerate(commands):
        print(f"  {name:20} {seconds[i]:6.2f} s {memory[i]:7.1f} MiB")
    print(f"  {f'ratio (bar: {bar})':20} {seconds[0] / seconds[1]:6.2f}   {memory[0] / memory[1]:7.2f}")
    return seconds[0] <= bar * seconds[1] and memory[0] < memory[1]


def main() -> int:
    # A child's peak size starts from its parent's, so the file is made in a process of its own.
    if len(sys.argv) == 2:
        write_file(Path(sys.argv[1]))
        return 0
    with tempfile.TemporaryDirectory() as directory:
        file = f"{directory}/perf.data"
        subprocess.run([sys.executable, __file__, file], check=True)
        results = [compare("Without stacks", file, 1)]
        for kind in "fp", "dwarf":
            record_stacks(file, kind)
            results.append(compare(f"--call-graph {kind}, as --folded", file, 0.5, "--folded"))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
