"""Builds the .deb for a Debian release, and a system to install it on."""
import platform

from . import images
from .debian import check
from .paths import SOURCE, package_list

SYSTEM_PACKAGES = ["systemd"]


def _run_time_dependencies(deb):
    return [clause.split()[0] for clause in check("dpkg-deb", "--field", deb, "Depends").split(",")]


def build_for(suite, directory):
    """Returns the package, built into DIRECTORY, and a system of that SUITE which has what the package needs."""
    if platform.freedesktop_os_release().get("VERSION_CODENAME") == suite:
        check("scripts/package", directory, cwd=SOURCE)
        deb = next(directory.glob("perfcmp_*.deb"))
        return deb, images.debian_system(suite, [*SYSTEM_PACKAGES, *_run_time_dependencies(deb)])

    # Library versions differ between releases, so another release's package is built in that release's own files.
    system = images.debian_system(suite, [*SYSTEM_PACKAGES, *package_list("build"), "build-essential", "debhelper"])
    check("scripts/copy-source", directory / "perfcmp", cwd=SOURCE)
    in_system = ('mount --bind "$2" "$1/tmp" && mount --bind /dev "$1/dev" && mount -t proc proc "$1/proc" && '
                 'exec chroot "$1" env -i -C /tmp/perfcmp PATH=/usr/sbin:/usr/bin dpkg-buildpackage -b --no-sign')
    check("unshare", "--mount", "sh", "-c", in_system, "sh", system, directory)
    return next(directory.glob("perfcmp_*.deb")), system
