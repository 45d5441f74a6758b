"""Every package says the version that the programs do."""
import re

import pytest

from harness.paths import SOURCE


@pytest.mark.parametrize("file, pattern", [
    ("debian/changelog", r"^perfcmp \((.*)\)"), ("rpm/perfcmp.spec", r"^Version: +(.*)"),
    ("helm/perfcmp/Chart.yaml", r"^appVersion: (.*)")])
def test_a_package_has_the_programs_version(ctl, file, pattern):
    assert re.search(pattern, (SOURCE / "packaging" / file).read_text(), re.M)[1] == ctl("--version").split()[1]
