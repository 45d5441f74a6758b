"""The source is laid out as perfcmp-internals(7) says."""
import graphlib
import re
import subprocess

from harness.paths import PERFCMPCTL, SOURCE

SRC = SOURCE / "src"
MAP = (SOURCE / "man/perfcmp-internals.7.scd").read_text()
LAYERS = re.findall(r"^_(\w+)/_$", MAP, re.M)
INCLUDES = {str(path.relative_to(SRC)): re.findall(r'^#include "(\w+/.*)"', path.read_text(), re.M)
            for path in SRC.rglob("*.[ch]")}


def test_includes_point_down():
    assert {folder.name for folder in SRC.iterdir() if folder.is_dir()} == set(LAYERS) - {"bpf"}
    assert [(file, header) for file, headers in INCLUDES.items() for header in headers
            if LAYERS.index(header.split("/")[0]) > LAYERS.index(file.split("/")[0])] == []


def test_reports_do_not_include_each_other():
    pairs = {(file.split("/")[1], header.split("/")[1]) for file, headers in INCLUDES.items() for header in headers
             if file.startswith("report/") and header.startswith("report/")}
    assert pairs and [pair for pair in pairs if pair[0] != pair[1]] == []


def test_no_files_include_each_other_in_a_circle():
    """A source file and its header count as one. A header that has no source file only declares types."""
    modules = graphlib.TopologicalSorter()
    for file, headers in INCLUDES.items():
        others = {header[:-2] for header in headers if header[:-1] + "c" in INCLUDES} - {file[:-2]}
        modules.add(file[:-2], *others)
    assert "model/epoch" in modules.static_order()


def test_every_path_on_the_map_exists():
    paths = {path.replace("\\", "") for path in re.findall(r"(?<![\w/])_([a-z]+/[\w./*\\-]*?)_(?!\w)", MAP)} - {"src/"}
    roots = {path: SOURCE if path.startswith(("bpf/", "tests/", "man/", "packaging/")) else SRC for path in paths}
    assert "model/field-table.def" in paths
    assert [path for path, root in roots.items() if not list(root.glob(path.rstrip("/")))] == []


def test_the_client_links_nothing_that_collects():
    needed = subprocess.check_output(["readelf", "--dynamic", PERFCMPCTL], text=True)
    assert "libjson-c" in needed and "libbpf" not in needed and "libcgroup" not in needed
    assert [file for file, headers in INCLUDES.items() for header in headers
            if header.startswith("collect/") and not file.startswith(("collect/", "perfcmpd/"))] == []
