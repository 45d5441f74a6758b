"""What a terminal of 80 by 24 shows of the kept recording."""
import fcntl
import os
import pty
import struct
import termios

from harness.paths import SOURCE

SAMPLE = SOURCE / "tests/data/recording/sample.pcmp"


def screen_lines(ctl, *args):
    master, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 80, 0, 0))
    process = ctl.popen(*args, "-i", SAMPLE, "--no-pager", stdout=terminal, env={"NO_COLOR": "1"})
    os.close(terminal)
    lines = []
    with open(master, encoding="utf-8") as screen:
        try:
            for line in screen:
                lines.append(line.rstrip("\n"))
        except OSError:  # how a terminal reports that its last writer has gone
            pass
    assert process.wait() == 0
    return lines


def test_why_fits_one_screen(ctl):
    lines = screen_lines(ctl, "why")
    assert any("WHO WAITED" in line for line in lines)
    assert len(lines) < 24 and max(map(len, lines)) <= 80


def test_cgroups_keeps_the_names_in_sight_unless_it_is_wide(ctl):
    def table(*args):
        lines = screen_lines(ctl, "cgroups", *args)
        return lines[lines.index("") + 1:]

    fitted, wide = table(), table("--wide")
    assert max(map(len, fitted)) <= 80 and fitted[0].endswith("CGROUP") and len(fitted) == len(wide)
    for row in ctl.json("cgroups", "-i", SAMPLE)["cgroups"]:
        assert any(line.endswith((row["label"] or row["path"])[-20:]) for line in fitted)
        assert any(row["path"] in line for line in wide)
