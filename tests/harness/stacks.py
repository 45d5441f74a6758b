"""Folded stacks, ours and perf's."""
import re
import subprocess
from collections import Counter

from . import images


def parse_folded(text):
    """Samples by stack, which is the thread's name and then the frames from the outermost on."""
    stacks = Counter()
    for line in text.splitlines():
        stack, _, count = line.rpartition(" ")
        stacks[tuple(stack.split(";"))] += int(count)
    return stacks


def share(stacks, holds):
    """Of the samples, those whose stacks pass the test, or have the frame."""
    test = holds if callable(holds) else lambda stack: holds in stack[1:]
    return sum(count for stack, count in stacks.items() if test(stack)) / stacks.total()


def comparable(stacks):
    """Without what only one of the two programs tells: that a stack is cut, and which unnamed function a frame is."""
    plain = Counter()
    for (thread, *frames), count in stacks.items():
        plain[thread, *("?" if re.fullmatch(r"\[.*\]|.*\+0x[\da-f]+", frame) else frame.partition("@")[0]
                        for frame in frames if frame != "[cut]")] += count
    return plain


def perf_script(file, env=None):
    text = subprocess.run([images.new_perf(), "script", "-i", file, "-F", "comm,ip,sym", "--no-inline", "--max-stack",
                           "512"], env=env,
                          check=True, capture_output=True, text=True).stdout
    stacks = Counter()
    for sample in text.strip().split("\n\n"):
        thread, *lines = sample.splitlines()
        frames = [line.split(maxsplit=1) for line in reversed(lines)]
        stacks[thread.strip(), *(name for address, name in frames if address != "f" * 16)] += 1
    return stacks
