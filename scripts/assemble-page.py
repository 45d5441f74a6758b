#!/usr/bin/python3
"""Puts styles and scripts into a page, whose policy allows just those: assemble-page.py OUTPUT TEMPLATE FILE..."""

import base64
import hashlib
import sys
from pathlib import Path
from string import Template


def main(output: str, template: str, *paths: str) -> None:
    values = {}
    for name, suffix in ("style", ".css"), ("script", ".js"):
        values[name] = "".join(Path(path).read_text("utf-8") for path in paths if path.endswith(suffix))
        values[f"{name}_hash"] = "sha256-" + base64.b64encode(hashlib.sha256(values[name].encode()).digest()).decode()
    Path(output).write_text(Template(Path(template).read_text("utf-8")).substitute(values), "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
