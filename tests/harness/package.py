"""Builds the .deb for a Debian release, and a system to install it on."""
import platform

from . import images
from .debian import check
from .paths import SOURCE, package_list

SYSTEM_PACKAGES = ["systemd"]


def run_time_dependencies(deb):
    return [clause.split()[0] for clause in check("dpkg-deb", "--field", deb, "Depends").split(",")]


def run_in(system, directory, *command):
    """Runs COMMAND in the files of another release, with DIRECTORY as its /tmp."""
    enter = ('mount --bind "$2" "$1/tmp" && mount --bind /dev "$1/dev" && mount -t proc proc "$1/proc" && root=$1 && '
             'shift 2 && exec chroot "$root" env -i -C /tmp PATH=/usr/sbin:/usr/bin:/bin "$@"')
    return check("unshare", "--mount", "sh", "-c", enter, "sh", system, directory, *command)


def system_for(deb):
    """A system of this machine's release, with what the package needs."""
    suite = platform.freedesktop_os_release()["VERSION_CODENAME"]
    return images.debian_system(suite, [*SYSTEM_PACKAGES, *run_time_dependencies(deb)])


def build_for(suite, directory):
    """Returns the package, built into DIRECTORY, and a system of that SUITE which has what the package needs."""
    if platform.freedesktop_os_release().get("VERSION_CODENAME") == suite:
        check("packaging/debian/build", directory, cwd=SOURCE)
        deb = next(directory.glob("perfcmp_*.deb"))
        return deb, system_for(deb)

    # Library versions differ between releases, so another release's package is built in that release's own files.
    system = images.debian_system(suite, [*SYSTEM_PACKAGES, *package_list("build"), "build-essential", "debhelper"])
    check("scripts/copy-source", directory / "perfcmp", cwd=SOURCE)
    run_in(system, directory, "env", "-C", "perfcmp", "dpkg-buildpackage", "-b", "--no-sign")
    return next(directory.glob("perfcmp_*.deb")), system
