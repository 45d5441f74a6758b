"""Files past a limit of the manual are refused, and those within it are read, in little time and memory."""
import json
import resource
import struct
import subprocess

import pytest

from harness import perf_data as data
from harness.paths import PERFCMPD
from harness.perf_stat import lines

MEMORY_BYTES = 400 << 20
CPU_SECONDS = 15
SKYLAKE = "GenuineIntel-6-55-4"
DUMP = "version 17\ntimestamp {}\ncpu0 0 0 0 0 0 0 0 0 0\n"
DOMAIN = "domain{} {} {}" + " 0" * 45 + "\n"


def confine():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


def metrics(formulas):
    return json.dumps([{"MetricName": name, "MetricExpr": formula} for name, formula in formulas.items()])


def feature(number, payload):
    return data.record(80, struct.pack("<Q", number) + payload)


def many_mappings():
    parent = [data.mmap(1, 8192 * n, 4096, "/a") for n in range(16000)]
    children = [data.fork(pid, 1, 0) + data.mmap(pid, 1 << 40, 4096, "/a") for pid in range(2, 300)]
    return data.pipe_mode(parent + children)


def many_counts():
    one_cpu = lines({f"e{n}": 1 for n in range(2001)}, "@", running_ns=1)
    return "".join(one_cpu.replace("@", f"CPU{cpu},") for cpu in range(1000))


def inheriting():
    standard = {"MetricName": "standard", "MetricExpr": "1" + " " * 16000}
    return json.dumps([standard] + [{"ArchStdEvent": "standard", "MetricName": f"m{n}"} for n in range(15000)])


FILES = [
    ("report", lambda: DUMP.format(1) + "".join(DOMAIN.format(n, "MC", 1) for n in range(65)), "64 domains"),
    ("report", lambda: DUMP.format(1) + DOMAIN.format(0, "M" * 32, 1), "not the name of a domain"),
    ("report", lambda: DUMP.format(1) + DOMAIN.format(0, "MC", "f" * 10**6), "limit of 65536 CPUs"),
    ("report", lambda: DUMP.format(1) + DOMAIN.format(0, "MC", "5" * 16000), "limit of 32768 bytes"),
    ("report", lambda: DUMP.format(1) + DUMP.format(2**40 + 2), "jiffies"),
    ("stat", lambda: lines({"cs": 1}) + lines({"cs": 1}, cgroup="c" * 10**6), "longer than 8191 bytes"),
    ("stat", lambda: lines({"cs": 1}) + lines({"cs": 1}, cgroup="c," * 48), "line 2: expected a count"),
    ("stat", lambda: lines({"e" * 241: 1}), "at most 240 bytes"),
    ("stat", lambda: lines({"cs": 1}, "S0,65536,") + lines({"cs": 1}, "S1,65536,"), "more than 65536 CPUs"),
    ("stat", many_counts, "more than 2000000 counts"),
    ("profile", lambda: data.pipe_mode([data.record(64, data.attribute())] * 4096), "more than 4096 events"),
    ("profile", many_mappings, "more than 4194304 mappings"),
    ("profile", lambda: data.file_mode([data.record(81, data.ZSTD_HEADER + data.zstd_block(b"\x40", 1 << 17) * 16000)]),
     "more than 1000 times"),
]


@pytest.mark.parametrize("command, make, cause", FILES, ids=[cause for _, _, cause in FILES])
def test_files_past_a_limit(ctl, tmp_path, command, make, cause):
    content = make()
    (tmp_path / "file").write_bytes(content if isinstance(content, bytes) else content.encode())
    assert cause in ctl.error(command, "-i", tmp_path / "file", preexec_fn=confine)


CATALOGUES = [
    ("own.json", lambda: " " * (8 << 20) + "[]", "limit of 8.00 MiB"),
    ("own.json", lambda: "[" * 17, "nesting too deep"),
    ("own.json", lambda: "[" + "{}," * 2000000 + "{}]", "out of memory"),
    ("own.json", lambda: metrics({f"m{n}": "1" for n in range(20001)}), "more than 20000 events or metrics"),
    ("own.json", lambda: json.dumps([{"EventName": "e" * 255, "Unit": f"cpu_{n}"} for n in range(20001)]),
     "more than 20000 events"),
    ("own.json", lambda: json.dumps({f"g{n}": "" for n in range(4097)}), "more than 4096"),
    ("own.json", lambda: metrics({"m" * 256: "1"}), "longer than 255"),
    ("own.json", lambda: metrics({"m": "1" * 16385}), "longer than 16384"),
    ("own.json", lambda: metrics({"m": "(" * 16000}), "more than 256 deep"),
    ("own.json", lambda: json.dumps({"g": "x" * 32769}), "longer than 32768"),
    ("own.json", inheriting, "more than 8 MiB of text"),
    ("mapfile.csv", lambda: "#" * 65537, "limit of 64.0 KiB"),
    ("mapfile.csv", lambda: f"{SKYLAKE}{'+' * 60},1,.,core\n{'(^|$)' * 40}{SKYLAKE},1,.,core\n", "no row for"),
]


@pytest.mark.parametrize("name, make, cause", CATALOGUES, ids=[cause for _, _, cause in CATALOGUES])
def test_catalogues_past_a_limit(ctl, tmp_path, name, make, cause):
    if make is inheriting:
        (tmp_path / "mapfile.csv").write_text(f"{SKYLAKE},1,.,core\n")
    (tmp_path / name).write_text(make())
    assert cause in ctl.error("list", "--pmu-events", tmp_path, "--cpuid", SKYLAKE, preexec_fn=confine)


def test_metrics_past_a_limit_are_not_measurable(ctl, tmp_path):
    chain = {f"link{n}": f"link{n + 1} + link{n + 1}" for n in range(40)}
    wide = " + ".join(f"cpu\\-clock:{'u' * n}" for n in range(1, 130))
    (tmp_path / "own.json").write_text(metrics({**chain, "link40": "1", "wide": wide}))
    listed = ctl.json("list", "metrics", "--pmu-events", tmp_path, preexec_fn=confine)["metrics"]
    reasons = {metric["MetricName"]: metric["reason"] for metric in listed}
    assert "nested in too many" in reasons["link0"] and reasons["link8"] is None
    assert "more than 128 events" in reasons["wide"]


@pytest.mark.parametrize("text, cause", [
    ("#" * (256 << 10) + "\n", "limit of 256 KiB"),
    ("".join(f"[rule r{n}]\n" for n in range(257)), "more than 256 [rule] sections"),
], ids=["size", "sections"])
def test_settings_past_a_limit(tmp_path, text, cause):
    (tmp_path / "conf").write_text(text)
    done = subprocess.run([PERFCMPD, "--check-config", "--config", tmp_path / "conf"], capture_output=True, text=True,
                          preexec_fn=confine)
    assert done.returncode == 1 and cause in done.stderr


def test_a_topology_that_repeats_every_cpu_is_left_unread(ctl, tmp_path):
    packages = struct.pack("<I", 5000) + (struct.pack("<I", 8) + b"0-65535\0") * 5000
    records = [feature(7, struct.pack("<II", 65536, 65536)), feature(13, packages), data.sample(7, 1, 1)]
    (tmp_path / "file").write_bytes(data.pipe_mode(records))
    assert ctl.json("profile", "-i", tmp_path / "file", preexec_fn=confine)["events"][0]["samples"] == 1


def test_a_cpu_counts_once_whatever_its_line_says(ctl):
    line = {"counters": 30000, "counter-value": 1, "event": "cs", "event-runtime": 1, "pcnt-running": 100}
    text = "".join(json.dumps({"cpu": cpu, **line}) + "\n" for cpu in range(10000))
    rows = ctl.json("stat", "-i", "-", input=text, preexec_fn=confine)["rows"]
    assert [row["events"][0]["value"] for row in rows] == [1] * 10000


def test_a_long_series_of_dumps(ctl):
    text = "".join(DUMP.format(jiffies) for jiffies in range(100001))
    assert ctl.json("report", "-i", "-", input=text, preexec_fn=confine)["scheduler"]["elapsed_jiffies"] == 100000
