"""The daemon's call stacks, of programs whose shape is known."""
import re
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness.paths import PLACE, tool
from harness.stacks import parse_folded, share
from harness.stretch import DOMINANT_WEIGHT, SECOND, Stretch, source, spare_cpus, wait_for_total
from harness.wait import wait_until

pytestmark = pytest.mark.host
PROGRAM = tool("call-stacks")
RATE = 1999 if PLACE == "host" else 199
CONFIG = f"[profile]\nrate = {RATE}\nstack_rate = 5000\n"
IN_CONTAINER = "unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-c"


@pytest.fixture(scope="module")
def daemon(module_start_daemon):
    daemon = module_start_daemon(CONFIG)
    wait_until(lambda: source(daemon, "profile")["details"]["symbol_bytes"] > 1 << 19, "the kernel's symbols")
    return daemon


@pytest.fixture
def folder():
    """Readers are not root, and pytest's own folders are closed to others."""
    with tempfile.TemporaryDirectory() as path:
        Path(path).chmod(0o755)
        yield Path(path)


def record(daemon, group, *command, **options):
    """Returns the window."""
    with Stretch(daemon) as stretch:
        subprocess.run(group.command(*command), check=True, stdout=subprocess.DEVNULL, **options)
        daemon.wait_epochs(2)
    return *stretch.window, "--cgroup", group.path


def stacks_of(daemon, group, *command, **options):
    stacks = parse_folded(daemon.ctl("profile", "--folded", *record(daemon, group, *command, **options)))
    print(*(f"{count} {';'.join(stack)[-600:]}" for stack, count in stacks.most_common(6)), sep="\n")
    return stacks


def only(stacks, thread):
    return type(stacks)({stack: count for stack, count in stacks.items() if stack[0] == thread})


@pytest.mark.guests
@pytest.mark.sanitized
def test_two_callers_through_qsort_in_a_container(daemon, cgroups, folder):
    """The program exists only in its mount namespace, and has pid 1."""
    ms = 800 if PLACE == "host" else 5000
    script = f"mount -t tmpfs none {folder} && cp {PROGRAM} {folder}/shop && exec {folder}/shop sort {ms}"
    stacks = only(stacks_of(daemon, cgroups.make("shop"), *IN_CONTAINER, script), "shop")
    assert share(stacks, "main") >= 0.97
    assert (share(stacks, "heavy_caller"), share(stacks, "light_caller")) == pytest.approx((0.75, 0.25), abs=0.05)
    assert share(stacks, lambda stack: stack.count("sort_numbers") == 3) > 0.1


@pytest.mark.sanitized
@pytest.mark.parametrize("mode, shape", [
    ("deep", r"[^[]*;deep_thread(;descend){100};spin"),
    ("signal", r"_start;.*;main;realigned;.*;handle_signal;spin"),
    ("clock", r"_start;.*;main;read_clock;.*;__vdso_clock_gettime|.*;main;read_clock;.*clock_gettime.*"),
    ("endless", r"\[cut\](;descend){510};spin")])
def test_awkward_stacks(daemon, cgroups, mode, shape):
    stacks = only(stacks_of(daemon, cgroups.make("awkward"), PROGRAM, mode, "300"), "call-stacks")
    assert share(stacks, lambda stack: re.match(shape, ";".join(stack[1:]))) >= 0.9
    assert mode == "endless" or share(stacks, "[cut]") < 0.03


def test_kernel_frames_hang_beneath_the_call_that_entered(daemon, cgroups):
    stacks = only(stacks_of(daemon, cgroups.make("dd"), "dd", "if=/dev/urandom", "bs=1M", "count=100", "status=none"),
                  "dd")
    assert share(stacks,
                 lambda stack: re.search(r"__libc_start_main.*read;entry_SYSCALL.*;vfs_read;", ";".join(stack))) > 0.9


@pytest.mark.guests("v15")
def test_the_vdso_has_names(daemon, cgroups):
    window = record(daemon, cgroups.make("clock"), PROGRAM, "clock", "300" if PLACE == "host" else "1000")
    assert daemon.ctl.json("profile", *window, "-d", "[vdso]")["rows"][0]["symbol"].endswith("clock_gettime")


@pytest.mark.sanitized
def test_a_perf_map_is_found_in_its_namespaces_and_read_as_it_grows(daemon, cgroups):
    script = f"exec 3<{PROGRAM} && mount -t tmpfs none /tmp && exec /proc/1/fd/3 jit 1600"
    stacks = stacks_of(daemon, cgroups.make("jit"), *IN_CONTAINER, script)
    # An address that is used again keeps its name for up to a second.
    assert share(stacks, "first_jitted") > 0.45 and share(stacks, "second: jitted") > 0.15
    assert share(stacks, lambda stack: stack[-3:-1] == ("main", "run_jit_code")) > 0.95


@pytest.mark.parametrize("change, is_used", [("true", True), ("chown 1234", False), ("touch -d yesterday", False)])
def test_another_users_or_processes_perf_map_names_nothing(daemon, cgroups, change, is_used):
    script = (f"exec 3<{PROGRAM} && mount -t tmpfs none /tmp && echo 1000 7fffffff0000 planted >/tmp/perf-1.map && "
              f"{change} /tmp/perf-1.map && exec /proc/1/fd/3 unnamed 500")
    text = daemon.ctl("profile", *record(daemon, cgroups.make("jit"), *IN_CONTAINER, script))
    assert ("planted" in text, "/tmp/perf-PID.map" in text) == (is_used, not is_used)


def objcopy(*args):
    subprocess.run(["objcopy", *args], check=True)


def test_mini_debug_info_names_a_stripped_program(daemon, cgroups, folder):
    objcopy("--only-keep-debug", PROGRAM, folder / "mini")
    objcopy("--strip-all", "--keep-symbol=heavy_caller", folder / "mini")
    subprocess.run(["xz", folder / "mini"], check=True)
    objcopy("--strip-all", PROGRAM, folder / "shop")
    objcopy(f"--add-section=.gnu_debugdata={folder}/mini.xz", folder / "shop")
    stacks = stacks_of(daemon, cgroups.make("mini"), folder / "shop", "sort", "300")
    assert share(stacks, "heavy_caller") > 0.6 and share(stacks, "light_caller") == 0


@pytest.mark.sanitized
def test_stripped_functions_are_rows_and_can_be_named_later(daemon, cgroups, folder, ctl):
    objcopy("--strip-all", PROGRAM, folder / "shop")
    daemon.ctl("save", *record(daemon, cgroups.make("stripped"), folder / "shop", "sort", "400"), "-o",
               folder / "shop.pcmp")
    address = next(line.split()[0] for line in subprocess.check_output(["nm", PROGRAM], text=True).splitlines()
                   if line.endswith(" heavy_caller"))

    def percent(symbol, *options, **keywords):
        rows = ctl.json("profile", "-g", "-i", folder / "shop.pcmp", "-C", "shop", "--percentage", "relative", *options,
                        **keywords)["rows"]
        return sum(row["percent"] for row in rows if row["symbol"] == symbol)

    assert percent(f"0x{address}") == pytest.approx(75, abs=6)
    build_id = subprocess.check_output(["readelf", "-n", PROGRAM], text=True).split("Build ID: ")[1].split()[0]
    for place in f"debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug", f"server/buildid/{build_id}/debuginfo":
        (folder / place).parent.mkdir(parents=True)
        objcopy("--only-keep-debug", PROGRAM, folder / place)
    server = {"DEBUGINFOD_URLS": f"file://{folder}/server", "DEBUGINFOD_CACHE_PATH": f"{folder}/cache"}
    assert percent("heavy_caller", env=server) == 0
    named = percent("heavy_caller", "--debug-dir", folder / "debug", env={"DEBUGINFOD_URLS": ""})
    assert named == percent(f"0x{address}")
    assert percent("heavy_caller", "--symbolize", env=server) == percent(f"0x{address}")


def test_programs_that_live_20_ms_and_are_removed(start_daemon, cgroups, folder):
    daemon = start_daemon("[profile]\nrate = 97\n", interval="1s")
    script = f"cd {folder}; for i in $(seq 60); do cp {PROGRAM} brief; ./brief sort 20; rm brief; sleep 0.03; done"
    rows = daemon.ctl.json("profile", *record(daemon, cgroups.make("brief"), "sh", "-c", script), "-d", "brief",
                           "--percentage", "relative")["rows"]
    assert sum(row["percent"] for row in rows if row["symbol"] == "[unknown]") < 25


def test_a_program_with_600000_symbols(start_daemon, cgroups, folder):
    names = (f"_ZN7company7product9namespace{len(name)}{name}7processEv"
             for name in (f"Class{n * 2654435761 % 10**9}" for n in range(600_000)))
    (folder / "many.s").write_text("".join(f".type {name},@function\n{name}: ret\n.size {name},1\n"
                                           for name in dict.fromkeys(names)))
    (folder / "main.c").write_text("int main(void) { for (volatile long i = 0; i < 300000000; i++); }")
    subprocess.run(["cc", "-z", "noexecstack", "-o", "many", "main.c", "many.s"], cwd=folder, check=True)
    # In the shared one, the compiler and earlier tests' programs may still fill `symbol_memory`.
    daemon = start_daemon(CONFIG)
    group, first = cgroups.make("many"), daemon.epoch()
    subprocess.run(group.command(folder / "many"), check=True)
    rows = wait_until(lambda: daemon.ctl.json("profile", "--epochs", f"{first}..{daemon.wait_epochs(1)}", "-d",
                                              "many")["rows"], "samples")
    assert [row["symbol"] for row in rows] == ["main"], source(daemon, "profile")


def test_a_busy_host_thins_stacks_and_not_the_flat_profile(start_daemon, cgroups):
    daemon = start_daemon(f"[profile]\nrate = {RATE}\nstack_rate = 400\n")
    window = record(daemon, cgroups.make("busy"), PROGRAM, "sort", "2500")
    flat, stacks = (daemon.ctl.json("profile", *window, *option)["events"][0] for option in ([], ["-g"]))
    assert flat["samples"] == pytest.approx(2.5 * RATE, rel=0.2)
    assert stacks["stacks"] < flat["samples"] / 2 and stacks["samples"] == pytest.approx(flat["samples"], rel=0.15)
    assert "These are estimates" in daemon.ctl("profile", "-g", *window)

    daemon.reload("[profile]\nstack_rate = 0\n")
    assert "stack_rate = 0" in daemon.ctl.error("profile", "-g", "--epochs", daemon.wait_epochs(2))


def test_a_secret_on_a_sampled_stack_reaches_neither_a_file_nor_the_daemons_memory(start_daemon, cgroups, tmp_path):
    daemon, secret = start_daemon(CONFIG, env={"PERFCMP_DEBUG": "1"}), secrets.token_urlsafe(36).encode()
    stacks = stacks_of(daemon, cgroups.make("vault"), PROGRAM, "secret", "300", input=secret)
    assert share(stacks, "hold_secret") > 0.8
    daemon.ctl("save", "-o", daemon.directory / "all.pcmp")
    contents = []
    with open(f"/proc/{daemon.pid}/mem", "rb", buffering=0) as memory:
        for start, end in re.findall(r"^(\w+)-(\w+) rw-p", Path(f"/proc/{daemon.pid}/maps").read_text(), re.M):
            memory.seek(int(start, 16))
            contents.append(memory.read(int(end, 16) - int(start, 16)))
    assert any(b"hold_secret" in content for content in contents)
    daemon.stop()
    contents += [path.read_bytes() for path in daemon.directory.rglob("*") if path.is_file()]
    assert not any(secret[at:at + 6] in content for at in range(0, len(secret), 8) for content in contents)


@pytest.mark.sanitized
def test_a_deploy_is_compared_by_what_gained_time_under_either_name(daemon, cgroups, folder):
    group, windows = cgroups.make("shop"), []
    for name, mode, milliseconds in ("svc-1.0", "sort", "300"), ("svc-1.1", "slower", "675"):
        shutil.copy(PROGRAM, folder / name)
        # At this rate, the stacks that wait for a new file's tables can outgrow their room.
        wait_until(lambda: share(stacks_of(daemon, group, folder / name, mode, "100"), "main") > 0.8,
                   "the program's tables")
        windows.append(record(daemon, group, "sh", "-c", f"sleep 1 & {folder / name} {mode} {milliseconds}; wait"))
    pair = *windows[1], "--vs", f"epochs:{windows[0][1]}"
    assert "light_caller" in [row["symbol"] for row in daemon.ctl.json("profile", "diff", "-g", *pair)["rows"][:2]]
    rows = [row for row in daemon.ctl.json("profile", "diff", *pair)["rows"] if row["symbol"] == "compare_numbers"]
    assert [(row["dso"], row["base_samples"] > 0, row["gain"] > 0) for row in rows] == [("svc-1.1", True, True)]
    assert re.search(r"^svc-1.1;.*;light_caller;.* [1-9]\d* [1-9]\d*$",
                     daemon.ctl("profile", "diff", "--folded", *pair), re.M)


@pytest.mark.sanitized
def test_why_and_the_incident_have_the_culprits_call_path(start_daemon, cgroups, start_load):
    cgroups.set_weight(DOMINANT_WEIGHT)
    web, batch, cpu = cgroups.make("web"), cgroups.make("batch"), spare_cpus(1)
    daemon = start_daemon(CONFIG + f"[rule slow]\ncgroup = {web.path}\nthreshold = 20%\nduration = 1s\n")
    victim = start_load("spin", web, cpus=cpu, held=True)
    with subprocess.Popen(batch.command("taskset", "-c", str(*cpu), PROGRAM, "sort", "60000")) as hog:
        with Stretch(daemon, victim) as stretch:
            wait_for_total(victim, "run_delay_ns", SECOND)
        hog.kill()
    assert re.search(r"hottest path \(\d+%\): .*sort_numbers > ", " ".join(stretch.text(web).split()))
    incident, = (each for each in daemon.ctl.json("alerts")["incidents"] if each["rule"] == "slow")
    for found in stretch.why(web), incident:
        assert "heavy_caller" in found["call_path"]["frames"]
