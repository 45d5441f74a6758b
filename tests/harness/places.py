"""A pytest plugin that selects the tests meant for this place: the host or one of the guests.

What is meant for another place is deselected, so a skip always says that something is missing.
"""
import os

import pytest

from .paths import PLACE, SOURCE

X86_KERNELS = ("v15", "v16", "v17")
LIVE = SOURCE / "tests/live"
GUEST = SOURCE / "tests/guest"


def pytest_addoption(parser):
    parser.addoption("--place", default=PLACE, choices=("host", *X86_KERNELS),
                     help="select the tests of another place; useful with --collect-only")


def _places(item):
    if LIVE not in item.path.parents:
        return {"host"}
    places = {"host"} if item.get_closest_marker("host") else set()
    if marker := item.get_closest_marker("guests"):
        places.update(marker.args or X86_KERNELS)
    if not places or not places <= {"host", *X86_KERNELS}:
        raise pytest.UsageError(f"{item.nodeid} needs the marker host, or guests with none or some of {X86_KERNELS}")
    return places


def pytest_collection_modifyitems(config, items):
    elsewhere = {item for item in items if config.getoption("place") not in _places(item)}
    config.hook.pytest_deselected(items=list(elsewhere))
    items[:] = [item for item in items if item not in elsewhere]


def _must_run(node):
    return os.environ.get("CI") == "true" and not {LIVE, GUEST}.isdisjoint(node.path.parents)


def _forbid_skip(node, report):
    if report.skipped and _must_run(node):
        report.outcome = "failed"
        report.longrepr = f"a live or guest test must not skip in CI: {report.longrepr}"


def pytest_runtest_setup(item):
    if LIVE in item.path.parents and os.geteuid() != 0:
        pytest.skip("live tests need root")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    _forbid_skip(item, (yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector):
    _forbid_skip(collector, (yield).get_result())
