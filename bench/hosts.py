"""What the benchmarks of the daemon and of its queries share: the release's build, and a host of containers."""
import contextlib
import os
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from harness.cgroup import Cgroup  # noqa: E402
from harness.load import Load  # noqa: E402
from harness.release import build_release  # noqa: E402

MIB = 1 << 20


def released_programs() -> Path:
    programs = os.environ.get("PERFCMP_RELEASED") or build_release(2, "bench/fill-history")
    assert programs, "this source lacks the release's commit; set PERFCMP_RELEASED to a build of it"
    return Path(programs)


def field(path: str, name: str) -> int:
    match = re.search(rf"^{name}:\s*(\d+)", Path(path).read_text(), re.M)
    return int(match[1]) if match else 0


def scratch_folder(stack: contextlib.ExitStack) -> Path:
    """On a real disk, and open to the daemon's user."""
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp")))
    folder.chmod(0o755)
    return folder


def top_cgroup(stack: contextlib.ExitStack) -> Any:
    top = Cgroup(f"/perfcmp-bench-{os.urandom(4).hex()}")
    stack.callback(top.remove)
    return top


def make_containers(top: Any, count: int) -> list[Any]:
    return [top.make(f"slice-{number % 10}/{os.urandom(32).hex()}") for number in range(count)]


def keep_active(stack: contextlib.ExitStack, groups: list[Any]) -> None:
    """A task in each wakes 20 times a second to compute; in a crowd, as often as 4,000 wake-ups a second allow."""
    for group in groups:
        stack.callback(Load("spin", group, rate=min(20, 4000 // len(groups))).stop)
