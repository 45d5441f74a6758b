"""Includes point down only, as perfcmp-internals(7) draws them."""
import re
import subprocess

from harness.paths import PERFCMPCTL, SOURCE

MODEL = {"base", "model"}
FORMATS = MODEL | {"format", "metric"}
QUERIES = FORMATS | {"store", "query"}
MAY_INCLUDE = {
    "base": set(),
    "model": {"base"},
    "format": MODEL,
    "metric": MODEL,
    "collect": FORMATS | {"bpf"},
    "store": MODEL | {"format"},
    "query": QUERIES,
    "alert": QUERIES,
    "wire": MODEL | {"format", "store"},
    "render": QUERIES | {"alert"},
    "perfcmpd": QUERIES | {"collect", "alert", "wire", "render"},
    "perfcmpctl": QUERIES | {"alert", "wire", "render"},
}


def test_includes_point_down():
    assert {folder.name for folder in (SOURCE / "src").iterdir() if folder.is_dir()} == MAY_INCLUDE.keys()
    upward = [f"{path.relative_to(SOURCE)} includes {layer}/{header}"
              for path in (SOURCE / "src").glob("*/*.[ch]")
              for layer, header in re.findall(r'^#include "(\w+)/(.*)"', path.read_text(), re.M)
              if layer != path.parent.name and layer not in MAY_INCLUDE[path.parent.name]]
    assert upward == []


def test_the_client_links_nothing_that_collects():
    needed = subprocess.check_output(["readelf", "--dynamic", PERFCMPCTL], text=True)
    assert "libjson-c" in needed and "libbpf" not in needed and "libcgroup" not in needed
