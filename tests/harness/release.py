"""The programs of the last release, built from git's history."""
import subprocess

from .paths import BUILD, RELEASE_COMMIT, SOURCE


def build_release(optimization, *targets):
    """Returns the folder that has them, or None if this source lacks the commit."""
    source = BUILD / f"release-{RELEASE_COMMIT}"
    if not (source / "meson.build").exists():
        archive = subprocess.run(["git", "-C", SOURCE, "archive", RELEASE_COMMIT], capture_output=True)
        if archive.returncode != 0:
            return None
        source.mkdir(exist_ok=True)
        subprocess.run(["tar", "-x", "-C", source], input=archive.stdout, check=True)
    build = source / f"build-O{optimization}"
    if not (build / "build.ninja").exists():
        subprocess.run(["meson", "setup", f"-Doptimization={optimization}", build], cwd=source, check=True,
                       stdout=subprocess.DEVNULL)
    subprocess.run(["ninja", "--quiet", "-C", build, "perfcmpd", "perfcmpctl", *targets], check=True)
    return build
