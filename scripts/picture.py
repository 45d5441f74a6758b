"""Remakes the README's picture, from a recording of staged incidents that the manual's examples are of too."""
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness.browser import Browser
from harness.guest import Guest, make_disk
from harness.paths import BUILD, PERFCMPCTL, SOURCE

WIDTH, HEIGHT = 1000, 1180


def main() -> None:
    recording, page = BUILD / "staged.pcmp", BUILD / "incident.html"
    with tempfile.TemporaryDirectory() as directory:
        guest = Guest("v17", cpus=4, disk=make_disk(Path(directory) / "disk"))
        boot = guest.run((SOURCE / "scripts/stage-incidents.sh").read_text())
        shutil.copy(boot.share / "staged.pcmp", recording)
    page.write_bytes(subprocess.check_output([PERFCMPCTL, "why", "-i", recording.name, "--incident", "1", "--html"],
                                             cwd=BUILD))
    with Browser() as browser:
        browser.show(page, WIDTH, HEIGHT)
        browser.save_screenshot(str(SOURCE / "man/incident.png"))
    print(f"Made man/incident.png from {page} and {recording}")


if __name__ == "__main__":
    main()
