"""The daemon's own sampling."""
import os
import shutil
import signal
import struct
import subprocess
from pathlib import Path

import pytest

from harness.paths import PLACE, tool
from harness.perf_data import functions
from harness.wait import wait_until

pytestmark = pytest.mark.host

RATE = 1999 if PLACE == "host" else 499
CONFIG = f"[profile]\nrate = {RATE}\n"
PROGRAM = tool("hot-functions")
FIRST, SECOND = "first_function", "second_function"
ADDRESS = f"0x{functions(PROGRAM)[FIRST]:016x}"


def settled(daemon):
    """Reading the kernel's symbols takes an emulated guest so long that other readers would be late."""
    wait_until(lambda: source(daemon)["details"]["symbol_bytes"] > 1 << 19, "the kernel's symbols")
    return daemon


@pytest.fixture(scope="module")
def sampler(module_start_daemon):
    return settled(module_start_daemon(CONFIG))


@pytest.fixture
def folder():
    """Readers are not root, and pytest's own folders are closed to others."""
    path = Path(subprocess.check_output(["mktemp", "-d"], text=True).strip())
    path.chmod(0o755)
    yield path
    shutil.rmtree(path)


def source(daemon):
    return next(source for source in daemon.status()["sources"] if source["name"] == "profile")


def run(group, *command):
    subprocess.run(group.command(*command), check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)


def start(group, *command):
    """The program goes on when its input is closed."""
    process = subprocess.Popen(group.command(*command), stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert process.stdout.readline() == b"ready\n"
    return process


def shares(daemon, group, *keys, at_least=50):
    """Waits until so many of the cgroup's samples have been counted, and gives each row's percentage."""
    def rows():
        daemon.wait_epochs(1)
        result = daemon.ctl.json("profile", "--epochs", f"1..{daemon.epoch()}", "--cgroup", group.path,
                                 "-s", ",".join(keys))
        return result["events"][0]["samples"] >= at_least and result["rows"]
    return {row[keys[0]] if len(keys) == 1 else tuple(row[key] for key in keys): row["percent"]
            for row in wait_until(rows, "samples")}


def objcopy(*args):
    subprocess.run(["objcopy", *args], check=True)


@pytest.mark.guests("v15")
def test_shares_move_between_functions(sampler, cgroups, folder):
    """The program exists only inside its mount namespace, and both are gone before anyone asks."""
    group = cgroups.make("shop")
    total_ms = 1200 if PLACE == "host" else 2400
    windows = []
    for share in (0.75, 0.25):
        first = sampler.epoch() + 1
        run(group, "unshare", "--mount", "sh", "-c", f"mount -t tmpfs none {folder} && cp {PROGRAM} {folder}/shop && "
            f"exec {folder}/shop {total_ms * share:.0f} {total_ms * (1 - share):.0f}")
        windows.append(f"{first}..{sampler.wait_epochs(2)}")
    assert not any(folder.iterdir())

    # In an emulated guest, mounting and copying take much of the cgroup's time.
    only_program = [] if PLACE == "host" else ["-d", "shop", "--percentage", "relative"]
    rows = sampler.ctl.json("profile", "diff", "--epochs", windows[1], "--vs", f"epochs:{windows[0]}",
                            "--cgroup", group.path, *only_program)["rows"]
    found = {(row["dso"], row["symbol"]): row for row in rows}
    for symbol, before, after in ((FIRST, 75, 25), (SECOND, 25, 75)):
        row = found["shop", symbol]
        assert (row["base_percent"], row["percent"]) == pytest.approx((before, after), abs=5)
    # An emulated CPU misses timer ticks while another has the host's thread.
    assert PLACE != "host" or found["shop", SECOND]["period"] == pytest.approx(0.75 * total_ms * 1e6, rel=0.3)


@pytest.mark.sanitized
def test_defaults(daemon, cgroups):
    group = cgroups.make("plain")
    run(group, PROGRAM, "0", "0", "700")
    assert shares(daemon, group, "cgroup", "comm", "dso", "symbol", at_least=1)[
        group.path, "hot-functions", "hot-functions", "shop::Cart::total"] > 50
    details = source(daemon)["details"]
    assert (details["event"], details["rate"]) == ("cpu-clock", 19)
    assert "branches = yes" in daemon.ctl.error("profile", "-b")


@pytest.mark.parametrize("hidden", [False, True], ids=["by name", "as standard input"])
def test_kernel_symbols_without_addresses(start_daemon, cgroups, hidden):
    as_the_unit = 'exec </proc/kallsyms && mount --bind /dev/null /proc/kallsyms && exec "$@"'
    sampler = start_daemon(CONFIG, prefix=["unshare", "--mount", "sh", "-c", as_the_unit, "sh"] if hidden else [])
    settled(sampler)
    group = cgroups.make("kernel")
    run(group, "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=60", "status=none")
    found = shares(sampler, group, "dso", "symbol")
    dso, hottest = max(found, key=found.get)
    assert dso == "[kernel.kallsyms]" and f" {hottest}\n" in Path("/proc/kallsyms").read_text()
    assert not any(symbol.startswith("0x") for _, symbol in found)


@pytest.mark.guests("v16")
def test_replaced_program_that_ran_before_the_daemon(start_daemon, cgroups, folder):
    group, path = cgroups.make("old"), folder / "service"
    shutil.copy(PROGRAM, path)
    with start(group, path, "1000" if PLACE != "host" else "400", "0") as process:
        path.unlink()
        objcopy("--redefine-sym", f"{FIRST}=impostor", PROGRAM, path)
        daemon = settled(start_daemon(CONFIG))
        process.stdin.close()
    assert shares(daemon, group, "comm", "dso", "symbol")["service", "service", FIRST] > 80


def test_program_overwritten_in_place(sampler, cgroups, folder):
    path = folder / "service"
    for name in ("version_one", "version_two"):
        objcopy("--redefine-sym", f"{FIRST}={name}", PROGRAM, folder / name)
        shutil.copy(folder / name, path)
        group = cgroups.make(name)
        run(group, path, "300", "0")
        assert shares(sampler, group, "symbol")[name] > 80


@pytest.mark.sanitized
def test_programs_too_brief_to_be_seen_alive(sampler, cgroups, folder):
    group = cgroups.make("brief")
    shutil.copy(PROGRAM, folder / "brief")
    run(group, "sh", "-c", f"for i in $(seq 40); do {folder}/brief 8 0; done")
    assert shares(sampler, group, "comm", "dso", "symbol")["brief", "brief", FIRST] > 50


@pytest.mark.parametrize("lookup", ["build id", "debug link", "wrong debug file"])
def test_separate_debug_files(sampler, cgroups, folder, lookup):
    group, path, debug = cgroups.make("stripped"), folder / "service", folder / "service.debug"
    objcopy("--only-keep-debug", PROGRAM, debug)
    if lookup == "build id":
        objcopy("--strip-all", PROGRAM, path)
        build_id = subprocess.check_output(["readelf", "-n", path], text=True).split("Build ID: ")[1].split()[0]
        place = f"/usr/lib/debug/.build-id/{build_id[:2]}"
        run(group, "unshare", "--mount", "sh", "-c", f"mount -t tmpfs none /usr/lib/debug && mkdir -p {place} && "
            f"mv {debug} {place}/{build_id[2:]}.debug && exec {path} 700 0")
    else:
        objcopy("--strip-all", "--remove-section=.note.gnu.build-id", f"--add-gnu-debuglink={debug}", PROGRAM, path)
        if lookup == "wrong debug file":
            debug.write_bytes(debug.read_bytes() + b"changed")
        run(group, path, "300", "0")
    expected = ADDRESS if lookup == "wrong debug file" else FIRST
    assert shares(sampler, group, "dso", "symbol")["service", expected] > 80


def inflate_symbol_table(path, size):
    """The kernel ignores sections, so the program still runs."""
    content = bytearray(path.read_bytes())
    (table,), (entry_size, count) = struct.unpack_from("<Q", content, 40), struct.unpack_from("<HH", content, 58)
    header = next(at for at in range(table, table + count * entry_size, entry_size) if content[at + 4] == 2)
    struct.pack_into("<QQ", content, header + 24, 1 << 24, size // 24 * 24)
    path.write_bytes(content)
    os.truncate(path, (1 << 24) + size)


def readers(daemon):
    return [int(pid) for opener in daemon.pids()[1:]
            for pid in Path(f"/proc/{opener}/task/{opener}/children").read_text().split()]


def test_hostile_files_cost_only_their_own_symbols(start_daemon, cgroups, folder):
    daemon = settled(start_daemon(CONFIG))
    huge, piped, endless = (folder / name for name in ("huge", "piped", "endless"))
    shutil.copy(PROGRAM, huge)
    inflate_symbol_table(huge, 8 << 30)
    for path in (piped, endless):
        link = path.with_suffix(".debug")
        objcopy("--only-keep-debug", PROGRAM, link)
        objcopy("--strip-all", "--remove-section=.note.gnu.build-id", f"--add-gnu-debuglink={link}", PROGRAM, path)
    piped.with_suffix(".debug").unlink()
    os.mkfifo(piped.with_suffix(".debug"))
    os.truncate(endless.with_suffix(".debug"), 1 << 38)

    groups = {path: cgroups.make(path.name) for path in (huge, piped, endless, PROGRAM)}
    for path, group in groups.items():
        run(group, path, "100", "0")

    def stuck_reader():
        for pid in readers(daemon):
            try:
                if any(fd.readlink().name == "endless.debug" for fd in Path(f"/proc/{pid}/fd").iterdir()):
                    return pid
            except OSError:
                continue
    reader = wait_until(stuck_reader, "the reader of the endless file")
    os.kill(reader, signal.SIGSTOP)
    status = dict(line.split(":", 1) for line in Path(f"/proc/{reader}/status").read_text().splitlines())
    assert status["Uid"].split() == ["65534"] * 4 and int(status["CapPrm"], 16) == 0 and int(status["NoNewPrivs"])
    assert len(os.listdir(f"/proc/{reader}/fd")) == 4

    for path, group in groups.items():
        symbol = {PROGRAM: FIRST, endless: "[unknown]"}.get(path, ADDRESS)
        assert shares(daemon, group, "dso", "symbol")[path.name, symbol] > 70
    os.kill(reader, signal.SIGSEGV)
    os.kill(reader, signal.SIGCONT)
    wait_until(lambda: reader not in readers(daemon), "the reader to be reaped")
    daemon.wait_epochs(2)
    assert source(daemon)["state"] == "ok" and source(daemon)["details"]["unread_files"] >= 1


def test_losses_are_counted_and_names_recover(start_daemon, cgroups):
    daemon, group = start_daemon(CONFIG), cgroups.make("flood")
    pinned = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    with start(group, *pinned, "sh", "-c", f"echo ready; read line; exec {PROGRAM} 0 0 600") as late:
        daemon.signal(signal.SIGSTOP)
        run(cgroups, *pinned, "sh", "-c", f"for i in $(seq 200); do /bin/true; done; {PROGRAM} 1600 0")
        late.stdin.close()
        assert late.stdout.readline() == b"ready\n"
        daemon.signal(signal.SIGCONT)
    # Its exec was among the lost records, and it must not pass for the shell that it was.
    assert shares(daemon, group, "comm", "symbol")["hot-functions", "shop::Cart::total"] > 80
    details = source(daemon)["details"]
    assert details["task_overflows"] > 0
    assert daemon.ctl.json("profile")["lost_samples"] == details["lost_samples"] > 0


@pytest.mark.sanitized
def test_settings_follow_a_reload(daemon):
    def after(config):
        daemon.reload(f"[profile]\n{config}\n")
        daemon.wait_epochs(2)
        return source(daemon), ("--epochs", daemon.epoch())

    state, window = after("branches = yes")
    assert state["state"] == "partial" and "need a hardware event" in state["reason"]
    assert "need a hardware event" in daemon.ctl.error("profile", "-b", *window)
    state, window = after("enabled = no")
    assert state["state"] == "off" and "enabled = no" in daemon.ctl.error("profile", *window)
    state, _ = after("rate = 97")
    assert (state["state"], state["details"]["rate"]) == ("ok", 97)


def test_symbols_keep_to_their_budget(start_daemon, cgroups):
    """No kernel's symbols fit into a mebibyte."""
    daemon, group = start_daemon(CONFIG + "symbol_memory = 1M\n"), cgroups.make("small")
    run(group, PROGRAM, "200", "0")
    assert "symbol_memory" in wait_until(lambda: source(daemon)["reason"], "the shortfall")
    assert source(daemon)["details"]["symbol_bytes"] <= 1 << 20
    assert shares(daemon, group, "dso")["hot-functions"] > 80
