#!/usr/bin/env python3
"""Checks that includes point one way: dispatcher <- ops <- graph <- backends <- tools."""

import pathlib
import re
import sys

ORDER = ["dispatcher", "ops", "graph", "backends", "tools"]
MAY_INCLUDE = {part: ORDER[: index + 1] for index, part in enumerate(ORDER)} | {"codegen": ["dispatcher"]}
MAY_INCLUDE["tools"] += ["shunt.h"]
INCLUDE = re.compile(r'#\s*include\s*(?:<shunt/([\w.]+)|"(\.\.)/)')


def main() -> int:
    root = pathlib.Path(__file__).parents[2]
    faults = [
        f"{path.relative_to(root)}:{number}: {part}/ may include only {', '.join(allowed)}: {line.strip()}"
        for part, allowed in MAY_INCLUDE.items()
        for path in sorted((root / part).rglob("*"))
        if path.suffix in (".h", ".cpp", ".cuh", ".cu")
        for number, line in enumerate(path.read_text().splitlines(), 1)
        if (found := INCLUDE.match(line)) and found[1] not in allowed
    ]
    print(*faults, sep="\n", end="\n" if faults else "")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
