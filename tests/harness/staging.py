"""Recordings of made-up epochs."""
import subprocess

from .paths import tool


def stage_recording(path, n_epochs, scene):
    """SCENE(i) gives the rows of each epoch, as tools/stage-recording.c has them."""
    rows = [row for i in range(n_epochs) for row in [("epoch",), *scene(i)]]
    subprocess.run([tool("stage-recording"), path], check=True, text=True,
                   input="".join("\t".join(map(str, row)) + "\n" for row in rows))
    return path
