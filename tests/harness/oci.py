"""Container images, for guests that have no registry."""
import functools
import shutil

from .debian import check
from .paths import BUILD, PROGRAMS, SOURCE, tool


@functools.cache
def product_image():
    return check("packaging/image/build", PROGRAMS, BUILD / "package/perfcmp-image.tar", cwd=SOURCE).strip()


def load_image(directory):
    """localhost/load:1, which has tools/load.c and busybox, and by default only sleeps."""
    root, image = directory / "root", f"{directory}/layout:localhost/load:1"
    root.mkdir()
    shutil.copy(tool("static-load"), root / "load")
    shutil.copy(shutil.which("busybox"), root)
    check("umoci", "init", "--layout", directory / "layout")
    check("umoci", "new", "--image", image)
    check("umoci", "insert", "--image", image, root, "/")
    check("umoci", "config", "--image", image, *(f"--config.cmd={word}" for word in ("/busybox", "sleep", "inf")))
    check("tar", "-cf", directory / "load.tar", "-C", directory / "layout", "oci-layout", "index.json", "blobs")
    return directory / "load.tar"
