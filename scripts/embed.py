#!/usr/bin/python3
"""Writes a C array of EmbeddedFile (src/base/embedded.h): embed.py OUTPUT SYMBOL FOLDER FILE..."""

import sys
from pathlib import Path


def main(output: str, symbol: str, folder: str, *paths: str) -> None:
    lines = ['#include "base/embedded.h"', ""]
    entries = []
    for number, path in enumerate(sorted(Path(path).resolve() for path in paths)):
        content = path.read_bytes()
        lines.append(f"static const unsigned char file_{number}[] = {{{''.join(f'{byte},' for byte in content)}0}};")
        name = path.relative_to(Path(folder).resolve())
        entries.append(f'    {{"{name}", (const char *)file_{number}, {len(content)}}},')
    lines += ["", f"extern const EmbeddedFile {symbol}[];", f"const EmbeddedFile {symbol}[] = {{", *entries]
    lines += ["    {0},", "};", ""]
    Path(output).write_text("\n".join(lines))


if __name__ == "__main__":
    main(*sys.argv[1:])
