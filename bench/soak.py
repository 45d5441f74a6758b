"""soak.py [MINUTES]: 10 epochs a second over a week of history, under churn and 200 ill-mannered clients."""
import contextlib
import os
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from harness.cgroup import Cgroup  # noqa: E402
from harness.daemon import Daemon  # noqa: E402
from harness.load import Load  # noqa: E402
from harness.paths import tool  # noqa: E402
from harness.varlink import RECORDER, Connection, encode, read_request  # noqa: E402
from harness.wait import wait_until  # noqa: E402

CLIENTS_OF_EACH_KIND = 50
# Memory is flat if the last quarter rests no more than this much above the third. The ring fills in the first two.
GROWTH_BAR = 1.05
# Enough to fill the room that history has for incidents' epochs, so that those of the run must displace them.
EARLIER_INCIDENTS = 40
MIB = 1 << 20
SAMPLES_PER_LULL = 30


class Replies:
    """The large replies under way. Each holds a MiB or more, which would hide a leak or pass for one."""

    def __init__(self) -> None:
        self.gate = threading.Lock()
        self.awaited_by: set[int] = set()

    @contextlib.contextmanager
    def one(self) -> Iterator[None]:
        with self.gate:
            self.awaited_by.add(threading.get_ident())
        try:
            yield
        finally:
            self.awaited_by.remove(threading.get_ident())

    @contextlib.contextmanager
    def none(self) -> Iterator[None]:
        """Clients stay connected, and the requests that were held back come in a burst afterwards."""
        with self.gate:
            wait_until(lambda: not self.awaited_by, "the replies under way to end")
            yield


stopping = threading.Event()
replies = Replies()


def silent(connection: Any, chance: random.Random) -> None:
    stopping.wait(chance.uniform(5, 120))


def slow(connection: Any, chance: random.Random) -> None:
    """Dribbles a request for every epoch, and never reads the answer."""
    request = read_request()
    for byte in request[:-1]:
        connection.send(bytes([byte]))
        stopping.wait(chance.uniform(0, 1))
    with replies.one(), connection:
        connection.send(request[-1:])
        stopping.wait(chance.uniform(0, 11))


def malformed(connection: Any, chance: random.Random) -> None:
    connection.send(chance.choice([chance.randbytes(300) + b"\0", b"[" * 5000 + b"\0", b"x" * 100_000,
                                   encode(f"{RECORDER}.Read", {"sections": "all"}), encode("no.such.Method")]))
    reply = connection.receive()
    assert reply is None or "error" in reply, reply
    stopping.wait(chance.uniform(1, 10))


def greedy(connection: Any, chance: random.Random) -> None:
    stopping.wait(chance.uniform(0, 120))
    with replies.one():
        reply = connection.call(f"{RECORDER}.DiffCgroups", last="4d")
    assert reply and reply["parameters"]["cgroups"], reply or "it was dropped"


def keep_calling(daemon: Any, manner: Callable[[Any, random.Random], None], seed: int, done: list[str]) -> None:
    chance = random.Random(seed)
    while not stopping.is_set():
        try:
            with Connection(daemon.socket) as connection:
                manner(connection, chance)
            done.append(manner.__name__)
        except Exception as error:
            done.append(f"FAILED {manner.__name__}: {error!r}")
            stopping.wait(1)


def churn(top: Any, done: list[str]) -> None:
    """Each batch has names of its own, as a deploy's containers do."""
    while not stopping.wait(1):
        batch = top.make(os.urandom(16).hex())
        status = subprocess.call([tool("cgroup-churn"), batch.directory, "10"])
        batch.remove()
        done += ["FAILED to make cgroups"] if status else ["cgroups"] * 11


def footprint(daemon: Any) -> tuple[int, ...]:
    """Private memory without symbols, the history in it, the symbols, and the descriptors that are not clients'.

    Symbols have a budget of their own, and grow with whatever else the machine runs.
    """
    status = daemon.status()
    symbols = next(source for source in status["sources"] if source["name"] == "profile")["details"]["symbol_bytes"]
    pages = sum(int(fields[1]) - int(fields[2])
                for fields in (Path(f"/proc/{pid}/statm").read_text().split() for pid in daemon.pids()[:2]))
    links = []
    for pid in daemon.pids()[:2]:
        for fd in Path(f"/proc/{pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                links.append(os.readlink(fd))
    return (pages * os.sysconf("SC_PAGESIZE") - symbols, status["store"]["memory_bytes"], symbols,
            len(links) - status["clients"])


def soak(daemon: Any, top: Any, seconds: float) -> tuple[list[tuple[int, ...]], list[int], Counter[str]]:
    """Returns the footprints under load, the private memory in each lull, and what the clients did."""
    done: list[str] = []
    manners = [silent, slow, malformed, greedy] * CLIENTS_OF_EACH_KIND
    threads = [threading.Thread(target=keep_calling, args=(daemon, manner, seed, done))
               for seed, manner in enumerate(manners)] + [threading.Thread(target=churn, args=(top, done))]
    for thread in threads:
        thread.start()
    samples = []
    lulls = []
    try:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            time.sleep(2)
            samples.append(footprint(daemon))
            if len(samples) % SAMPLES_PER_LULL == 0:
                with replies.none():
                    daemon.wait_epochs(3)
                    lulls.append(footprint(daemon)[0])
    finally:
        stopping.set()
        for thread in threads:
            thread.join()
    return samples, lulls, Counter(done)


def quarters(samples: Sequence[int]) -> list[Sequence[int]]:
    return [samples[i * len(samples) // 4:(i + 1) * len(samples) // 4] for i in range(4)]


def show(title: str, sizes: Iterable[float]) -> None:
    print(f"  {title:24}" + "".join(f"{size / MIB:7.2f}" for size in sizes))


def main() -> int:
    minutes = float(sys.argv[1]) if len(sys.argv) > 1 else 30
    if minutes < 5:
        sys.exit("a soak takes at least 5 minutes, to have a lull in each quarter")
    with contextlib.ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp")))
        directory.chmod(0o755)
        top = Cgroup(f"/perfcmp-soak-{os.urandom(4).hex()}")
        stack.callback(top.remove)
        stack.callback(Load("fork", top.make("forking"), rate=100).stop)
        daemon = Daemon(directory, interval="100ms")
        daemon.backfill(incidents=EARLIER_INCIDENTS)
        stack.callback(daemon.start().stop)
        first = daemon.epoch()
        samples, lulls, done = soak(daemon, top, minutes * 60)
        status = daemon.status()

    memory, history, symbols, descriptors = map(quarters, zip(*samples))
    faults = status["missed_epochs"] + status["store"]["dropped_epochs"] + sum(
        source["failed_epochs"] for source in status["sources"])
    print(f"{status['epochs'] - first} epochs in {minutes:g} minutes; {faults} missed, dropped or failed")
    print("  " + ", ".join(f"{count} {name}" for name, count in done.most_common()))
    print(f"  {status['alerts']['fired']} incidents")
    print("By quarters of the run, in MiB:")
    at_rest = [statistics.median(quarter) for quarter in quarters(lulls)]
    show("private memory at rest", at_rest)
    show("  median under load", map(statistics.median, memory))
    show("  most seen", map(max, memory))
    show("history in it", map(statistics.median, history))
    show("symbols besides", map(statistics.median, symbols))
    held = [statistics.median(quarter) for quarter in descriptors]
    print("Descriptors that are not clients': " + ", ".join(f"{count:.0f}" for count in held))
    flat = at_rest[3] <= at_rest[2] * GROWTH_BAR and held[3] <= held[1]
    print("flat" if flat else "NOT FLAT")
    return int(bool(faults) or not flat or any(name.startswith("FAILED") for name in done))


if __name__ == "__main__":
    sys.exit(main())
