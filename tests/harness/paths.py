"""Where the source, the build and the shared data are."""
import os
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PERFCMP_BUILD", SOURCE / "build")).resolve()
SHARED_DATA = SOURCE.parent / "shared" / "data"

# The two programs may come from another build, such as one with sanitizers.
PROGRAMS = Path(os.environ.get("PERFCMP_PROGRAMS", BUILD)).resolve()
PERFCMPD = PROGRAMS / "perfcmpd"
PERFCMPCTL = PROGRAMS / "perfcmpctl"

RELEASE_COMMIT = "7a65352"

# "host", or the name of the guest kernel that this process runs under.
PLACE = os.environ.get("PERFCMP_PLACE", "host")


def tool(name):
    """The program built from tests/tools/NAME.c."""
    return BUILD / "tests" / name


def package_list(name):
    """The Debian packages in scripts/packages/NAME."""
    return (SOURCE / "scripts/packages" / name).read_text().split()
