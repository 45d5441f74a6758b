"""report and diff beside what perf printed for the same recordings, and on other people's dumps."""
import re
from fractions import Fraction

import pytest

from harness.schedstat import notes, parse_dumps, tables

MACHINES = ["6.1-8cpu", "6.12-8cpu", "7.3-8cpu", "7.3-16cpu-2numa-levels", "7.3-80cpu"]
# perf prints reset counters as about 4.29e9, and switched-off ones as 0.
WRONG_THROUGHOUT = ("bounced", "off")
# perf merges levels by position.
WRONG_IN_SUMMARY = ("ragged", "isolated")


@pytest.fixture(params=MACHINES)
def machine(request, shared_data):
    return shared_data / "captures" / request.param


def commands(machine, verb):
    """The folder, perf's output and the arguments after the verb."""
    found = [(listing.parent, (listing.parent / name).read_text(), arguments.split())
             for listing in machine.glob("*/commands.txt")
             for name, arguments in re.findall(rf"(\S+) : perf sched stats {verb} (.*)", listing.read_text())
             if not any(word in name for word in WRONG_THROUGHOUT)]
    assert found
    return found


def recordings(machine):
    """Yields each replayed recording with the text of the two dumps that it was made from."""
    for name, *dumps in re.findall(r"(\S+) : (\S+) -> (\S+)", (machine / "replay/commands.txt").read_text()):
        yield machine / "replay" / name, "".join((machine / dump).read_text() for dump in dumps)


def per_cpu(text, verbose):
    lines = text[re.search(r"^CPU: \d", text, re.M).start():].splitlines(keepends=True)
    # Attempts that ended across a reading make perf's 32-bit difference underflow.
    lines = [re.sub(r"(_success_count +:)  4294967295", r"\1           0", line) for line in lines]
    return [line[65:] if verbose and line[65:67] == ": " else line for line in lines]


def skeleton(text, verbose):
    """The summary's lines with every figure but the counts taken out."""
    summary = re.split(r"^CPU: \d", text[text.index("Time elapsed"):], flags=re.M)[0]
    lines = []
    for line in summary.splitlines():
        label, cells = line[:65], line[65:]
        if cells.startswith(": "):
            if label.startswith("*"):
                cells = re.sub(r" *(<1|[\d.]+)(?=,|$|  \|)", "#", cells)
            cells = re.sub(r" *(new|-?\d+\.\d\d%?)", "#", cells.replace("<1", " 0"))
            label = label[0] == "*" if verbose else label
        lines.append((label, cells))
    return lines


def test_each_cpu_and_domain_is_byte_identical(ctl, machine):
    for folder, theirs, arguments in commands(machine, "report"):
        ours = ctl("report", *arguments, cwd=folder)
        assert per_cpu(ours, "-v" in arguments) == per_cpu(theirs, "-v" in arguments), arguments


@pytest.mark.parametrize("verb", ["report", "diff"])
def test_summaries_have_perfs_lines_columns_and_counts(ctl, machine, verb):
    for folder, theirs, arguments in commands(machine, verb):
        if not any(word in arguments[-1] for word in WRONG_IN_SUMMARY):
            ours = ctl(verb, *arguments, cwd=folder)
            assert skeleton(ours, "-v" in arguments) == skeleton(theirs, "-v" in arguments), arguments


def test_a_diff_has_perfs_widths(ctl, shared_data):
    folder = shared_data / "captures/7.3-8cpu/perf"
    ours, theirs = ctl("diff", "a.data", "a.data", cwd=folder), (folder / "diff-a-a.txt").read_text()

    def widths(text):
        return [len(line) for line in text[text.index("Time elapsed"):].splitlines()]
    assert widths(ours) == widths(theirs)


def test_a_node_is_the_summary_of_its_cpus(ctl, shared_data):
    files = shared_data / "captures/6.1-8cpu/perf/a.data", shared_data / "captures/7.3-8cpu/perf/b.data"
    by_node = [rows for title, rows in tables(ctl("diff", *files, "--per-node")) if title.startswith("<N1 SUMMARY>")]
    assert by_node == [rows for _, rows in tables(ctl("diff", *files, "-C", "4-7"))]


def test_a_recording_and_its_dumps_give_the_same_numbers(ctl, machine):
    for recording, text in recordings(machine):
        from_file, from_text = ctl("report", "-i", recording), ctl("report", "-i", "-", input=text)
        assert from_file.split("\n", 1)[1] == from_text.split("\n", 1)[1], recording


def test_summary_figures_come_from_exact_sums(ctl, machine):
    recording, text = next(recordings(machine))
    (start, before), (end, after) = parse_dumps(text)
    (_, cpu_rows), (_, domain_rows), *_ = tables(ctl("report", "-i", recording))

    def total(name):
        return sum(after[n].values[name] - before[n].values[name] for n in after)
    attempts = sum(after[n].domains[0].values["idle_lb_count"] - before[n].domains[0].values["idle_lb_count"]
                   for n in after)
    share = Fraction(100 * total("sched_goidle"), total("sched_count"))
    assert cpu_rows["sched_goidle"] == [str(total("sched_goidle") // len(after)), f"{float(share):.2f}%"]
    assert domain_rows["idle_lb_count"][1] == f"{(end - start) * len(after) / attempts:.2f}"


@pytest.mark.parametrize("pair, jiffies, rq_cpu_time, run_delay, pcount", [
    ("fedora23-4cpu-compile-overload", 1911763, 4522175321797, 12346626056066, 2257514),
    ("fedora23-4cpu-lmbench-quiet", 1132952, 1209465381856, 186219542, 11506167),
    ("fedora23-4cpu-ltp-domains-reset", 14850296, 4428014111863, 50786312354937, 138522743),
    ("isoft4b4-4cpu-short", 4180, 1409207157, 150527141, 4352),
])
def test_public_pairs(ctl, shared_data, pair, jiffies, rq_cpu_time, run_delay, pcount):
    text = "".join((shared_data / f"schedstat-public/v15-{pair}.{end}").read_text() for end in ("before", "after"))
    result = ctl.json("report", "-i", "-", input=text)["scheduler"]
    totals = result["summary"]["totals"]
    assert (result["elapsed_jiffies"], totals["rq_cpu_time"], totals["run_delay"], totals["pcount"]) == (
        jiffies, rq_cpu_time, run_delay, pcount)
    assert result["summary"]["shares"]["run_delay"] == pytest.approx(100 * run_delay / rq_cpu_time, abs=1e-3)
    assert totals["sched_count"] > 0
    assert (result["summary"]["domains"][0]["totals"]["idle_lb_count"] is None) == ("reset" in pair)


def test_public_single_dumps(ctl, shared_data):
    folder = shared_data / "schedstat-public"
    large = ctl.json("report", "-i", folder / "v15-numa-smt8-large.txt")["scheduler"]
    assert len(large["breakdown"]) == 104
    assert [domain["cpus"] for domain in large["breakdown"][0]["domains"]] == ["0,2,4,6", "0-7", "0-47", "0-103"]

    wrapped = dict(tables(ctl("report", "-i", folder / "v15-2cpu-u32-wrapped.txt")))["1"]
    assert wrapped["ttwu_local"] == ["2867629021", "n/a"]
    assert wrapped["pcount"] == ["5145567945"]

    off = ctl("report", "-i", folder / "v15-8cpu-smt-stats-off.txt")
    assert "switched off" in notes(off)
    assert dict(tables(off))["0"]["sched_count"] == ["n/a"]
