"""A Debian 13 system with real container runtimes, and the images to run in it."""
from pathlib import Path

import pytest

from harness import images, oci


@pytest.fixture(scope="session")
def system():
    packages = ["systemd", "dbus", "containerd", "crun", "docker.io", "docker-cli", "podman"]
    return images.debian_system("trixie", packages)


@pytest.fixture(scope="session")
def image_files(tmp_path_factory):
    return {"perfcmp.tar": Path(oci.product_image()).read_bytes(),
            "load.tar": oci.load_image(tmp_path_factory.mktemp("load")).read_bytes()}
