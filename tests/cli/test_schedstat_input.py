"""Which files report and diff take, and what they say about the others."""
import os
import re
import shutil
import subprocess
import textwrap

import pytest

from harness.paths import SOURCE
from harness.schedstat import Cpu, big_host, dump, from_zero, tables

DATA = SOURCE / "tests/data/schedstat"
DUMPS = (DATA / "v17.txt").read_text()
BEFORE, AFTER = re.split(r"(?<=\n)(?=version)", DUMPS)


def each_line(change):
    return "".join(change(line) + "\n" for line in DUMPS.splitlines())


PASTED = {
    "crlf": DUMPS.replace("\n", "\r\n"),
    "cr": DUMPS.replace("\n", "\r"),
    "byte order marks": f"\ufeff{BEFORE}\ufeff{AFTER}",
    "no last line end": DUMPS.rstrip(),
    "blank lines": DUMPS.replace("\n", "\n\n"),
    "prompts": f"db1:~$ cat /proc/schedstat\n{BEFORE}db1:~$ sleep 3; cat /proc/schedstat\n{AFTER}db1:~$ ",
    "ticket": f"cpu3 looks busy since version 2\n```\n{BEFORE}```\ndomain0 is odd, later:\n```\n{AFTER}```\nThanks",
    "dates": f"1700000000\n{BEFORE}1700000003\n{AFTER}",
    "quoted mail": each_line(lambda line: "> > " + line),
    "indented": each_line(lambda line: "    " + line + "  "),
    "tabs": DUMPS.replace(" ", "\t"),
    "no-break spaces": DUMPS.replace(" ", "\u00a0"),
    "upper case": DUMPS.upper(),
    "lower case": DUMPS.lower(),
    "wrapped between words": each_line(lambda line: textwrap.fill(line, 40)),
    "vendor lines": each_line(lambda line: line + "\neas 1 2 3 4 5 6" if line[0] in "cd" else line),
    "vendor numbers": each_line(lambda line: line + " 5 6 7" if line.startswith("cpu") else line),
}


@pytest.mark.parametrize("form", PASTED)
def test_pasted_dumps_read_like_clean_ones(ctl, form):
    assert ctl("report", "-i", "-", input=PASTED[form]) == ctl("report", "-i", "-", input=DUMPS)


def test_a_recording_reads_like_its_dumps(ctl):
    for version in ("v15", "v17"):
        with open(DATA / f"{version}.data") as recording:
            assert ctl("report", "-i", "-", stdin=recording) == ctl(
                "report", "-i", "-", input=(DATA / f"{version}.txt").read_text())


def drop_last_lines(text, n):
    return "".join(text.splitlines(keepends=True)[:-n])


REFUSED = {
    "unknown version": (DUMPS.replace("version 17", "version 18"), "line 1: schedstat version 18 is not known"),
    "old version": (DUMPS.replace("version 17", "version 14"), "line 1: schedstat version 14 is not known"),
    "cut in a line": (DUMPS[:-20], "line 68: "),
    "cut in a number": (from_zero({0: Cpu({"pcount": 1234})})[:-2], "line 6: the text is cut short in or after"),
    "cut after a domain": (drop_last_lines(DUMPS, 1), "line 35: the dump that begins here is cut short at cpu7"),
    "cut after a cpu": (drop_last_lines(DUMPS, 8), "line 35: the dump that begins here is cut short at cpu5"),
    "first one cut": (drop_last_lines(BEFORE, 4) + AFTER, "line 1: the dump that begins here is cut short at cpu6"),
    "single one cut": (drop_last_lines(BEFORE, 4), "line 1: the dump that begins here is cut short at cpu6"),
    "only a header": (BEFORE + "version 17\ntimestamp 4294999999\n", "line 36: the dump is cut short"),
    "no header": (BEFORE + AFTER.split("\n", 2)[2], "line 35: cpu0 follows cpu7"),
    "no first header": (DUMPS.split("\n", 2)[2], "line 1: this dump lacks its version and timestamp"),
    "wrong order": (AFTER + BEFORE, "wrong order"),
    "two kernels": ((DATA / "v15.txt").read_text() + DUMPS, "line 69: this dump (version 17)"),
    "two boots": (dump({0: Cpu({"rq_cpu_time": 9})}, 1) + dump({0: Cpu({"rq_cpu_time": 8})}, 2), "different boots"),
    "wrapped in a number": (re.sub(r"(cpu1 .*)(\d)\n", r"\1\n\2\n", DUMPS), "line 8: the line above was wrapped"),
    "damaged number": (DUMPS.replace("cpu2 ", "cpu2 x", 1), "line 11: 'x"),
    "wide number": (from_zero({0: Cpu({"yld_count": 2**32})}), "line 6: '4294967296' is not a 32-bit number"),
    "damaged mask": (DUMPS.replace("MC 0f", "MC 0g", 1), "line 5: '0g' is not a mask"),
    "lost line": (re.sub(r"domain1 .*\n", "", DUMPS, count=1), "line 5: domain2 stands where domain1"),
    "too many cpus": ("version 17\ntimestamp 1\ncpu65536 0 0 0 0 0 0 0 0 0\n", "line 3: cpu65536 is past the limit"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_bad_text_is_refused_with_place_and_cause(ctl, tmp_path, fault):
    text, message = REFUSED[fault]
    (tmp_path / "dumps").write_text(text)
    done = ctl.run("report", "-i", "dumps", cwd=tmp_path, status=1)
    assert "dumps: " in done.stderr and message in done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize("size", [50, 104, 1000, 12000, -10])
def test_a_cut_recording_is_refused(ctl, tmp_path, size):
    cut = (DATA / "v17.data").read_bytes()[:size]
    (tmp_path / "cut.data").write_bytes(cut)
    message = ctl.error("diff", DATA / "v17.data", "cut.data", cwd=tmp_path)
    assert "cut.data: " in message and f"cut short at byte {len(cut)}" in message


@pytest.mark.parametrize("content", [b"", b"\x7fELF\x02\x01" + bytes(200), b"cpu  1 2 3 4\ncpu0 1 2 3 4\nintr 5\n"])
def test_a_foreign_file_is_refused(ctl, tmp_path, content):
    (tmp_path / "foreign").write_bytes(content)
    assert "foreign" in ctl.error("report", "-i", "foreign", cwd=tmp_path)


def test_one_file_is_compared_with_its_older_self(ctl, tmp_path):
    def baseline():
        return ctl("diff", "run", cwd=tmp_path).split()[1].rstrip(",")
    shutil.copy(DATA / "v17.data", tmp_path / "run")
    assert "no run.old or perf.data.old" in ctl.error("diff", "run", cwd=tmp_path)
    shutil.copy(DATA / "v15.data", tmp_path / "perf.data.old")
    assert baseline() == "perf.data.old"
    shutil.copy(DATA / "v15.txt", tmp_path / "run.old")
    assert baseline() == "run.old"


def test_a_bare_diff_asks_the_daemon(ctl, tmp_path):
    for name in ("perf.data", "perf.data.old"):
        shutil.copy(DATA / "v17.data", tmp_path / name)
    assert "perfcmpd is not running" in ctl.error("diff", cwd=tmp_path)


def test_files_can_be_given_as_input_and_baseline(ctl):
    assert ctl("diff", "-i", "v17.data", "--vs", "v15.txt", cwd=DATA) == ctl("diff", "v15.txt", "v17.data", cwd=DATA)


@pytest.mark.parametrize("arguments, status, message", [
    ("diff v15.txt v15.txt v15.txt", 2, "two files"),
    ("diff - -", 2, "standard input"),
    ("diff v15.txt v17.txt --vs 1m", 2, "either"),
    ("diff v15.txt v17.txt --per-core --per-node", 2, "do not go together"),
    ("diff v15.txt v17.txt --hz 250,fast", 2, "--hz"),
    ("diff v15.txt v17.txt --per-core", 1, "the core of CPU 0 is not recorded"),
    ("report -i v15.txt -C 3-1", 2, "'3-1' is not a list of CPUs"),
    ("report -i v15.txt -C 8-9", 1, "none of the CPUs"),
])
def test_bad_requests(ctl, arguments, status, message):
    assert message in ctl.error(*arguments.split(), status=status, cwd=DATA)


def test_4096_cpus_take_memory_in_proportion(ctl, tmp_path):
    path = tmp_path / "big"
    path.write_text(big_host(4096))
    # The output is more than a pipe holds, so the process is still there once it has worked everything out.
    with ctl.popen("report", "-i", path, "--changed", stdout=subprocess.PIPE, text=True) as process:
        first_line = process.stdout.readline()
        with open(f"/proc/{process.pid}/status") as status:
            peak = 1024 * int(re.search(r"VmHWM:\s*(\d+)", status.read()).group(1))
        found = dict(tables(first_line + process.stdout.read()))
    assert process.returncode == 0
    assert found["<ALL CPUS SUMMARY>"]["run_delay"][0] == "2047500"
    assert found["4095 | DOMAIN: PKG | DOMAIN_CPUS: 3968-4095"]["busy_lb_count"][0] == "4095"
    assert peak < 3 * os.path.getsize(path)
