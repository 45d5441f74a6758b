"""A pytest plugin that fails a test if any process wrote a sanitizer's report meanwhile.

An exit status would not do: nobody looks at those of the daemon's children, and many commands are expected to fail.
"""
import tempfile
from pathlib import Path

import pytest

from .paths import BUILD, PROGRAMS

SANITIZERS = ("ASAN", "UBSAN", "TSAN")


@pytest.fixture(scope="session", autouse=PROGRAMS != BUILD)
def sanitizer_reports():
    with tempfile.TemporaryDirectory(prefix="perfcmp-reports-") as name, pytest.MonkeyPatch.context() as patch:
        folder = Path(name)
        # The daemon and its readers are not root.
        folder.chmod(0o1777)
        for sanitizer in SANITIZERS:
            patch.setenv(f"{sanitizer}_OPTIONS", f"log_path={folder}/report:print_stacktrace=1")
        yield folder


def _check_reports(folder):
    yield
    reports = list(folder.iterdir())
    for path in reports:
        # Printed, since pytest shows only the first of several failures in a teardown.
        print(f"{path.name}:\n{path.read_text(errors='replace')}")
        path.unlink()
    assert not reports, "a sanitizer has reported"


@pytest.fixture(autouse=PROGRAMS != BUILD)
def no_report_in_the_test(sanitizer_reports):
    yield from _check_reports(sanitizer_reports)


@pytest.fixture(scope="module", autouse=PROGRAMS != BUILD)
def no_report_in_the_module(sanitizer_reports):
    yield from _check_reports(sanitizer_reports)
