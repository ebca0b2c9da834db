#!/usr/bin/env python3
"""Runs clang-tidy on the built sources, and skips those whose inputs are the same as when they last passed."""

import argparse
import collections
import concurrent.futures
import functools
import hashlib
import json
import os
import pathlib
import re
import subprocess
import sys

ROOT = pathlib.Path(__file__).parents[2].resolve()
BUILD = ROOT / "build"
# One of Highway's targets shows all that the others would.
FLAGS = ["-Wno-unknown-warning-option", "-Wno-ignored-optimization-argument", "-DHWY_COMPILE_ONLY_STATIC"]


def included_files() -> dict[str, list[pathlib.Path]]:
    """For each object, the files of the project that went into it."""
    files: dict[str, list[pathlib.Path]] = collections.defaultdict(list)
    target = ""
    for line in subprocess.check_output(["ninja", "-C", BUILD, "-t", "deps"], text=True).splitlines():
        if not line.startswith(" "):
            target = line.partition(":")[0]
        elif not line.strip().startswith("/usr"):
            files[target].append(BUILD / line.strip())
    return files


@functools.cache
def digest(path: pathlib.Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def tidy(entry: dict[str, str], inputs: list[pathlib.Path], cache: pathlib.Path) -> bool:
    source = (BUILD / entry["file"]).resolve()
    settings = [pathlib.Path(__file__), *(p for f in source.parents if (p := f / ".clang-tidy").exists())]
    command = entry["command"].replace(str(ROOT), "")
    passed = cache / hashlib.sha256(command.encode() + b"".join(map(digest, [*inputs, *settings]))).hexdigest()
    if passed.exists():
        return True
    flags = [flag for flag in re.findall(r"(?:'[^']*'|\S)+", entry["command"]) if flag.strip("'")[:2] in ("-I", "-D")]
    arguments = ["-std=c++20", *FLAGS, *(flag.strip("'") for flag in flags)]
    run = subprocess.run(
        ["clang-tidy-19", "--quiet", source, "--", *arguments], cwd=BUILD, capture_output=True, text=True, check=False
    )
    if run.returncode == 0:
        passed.touch()
    else:
        print(run.stdout or run.stderr, flush=True)
    return run.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=pathlib.Path, required=True)
    parser.add_argument("files", nargs="*", type=pathlib.Path)
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    chosen = {path.resolve() for path in options.files}
    inputs = included_files()
    entries = [
        entry
        for entry in json.loads((BUILD / "compile_commands.json").read_text())
        if entry["file"].startswith("../") and (not chosen or (BUILD / entry["file"]).resolve() in chosen)
    ]
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda entry: tidy(entry, inputs[entry["output"]], options.cache), entries))
    print(f"clang-tidy: {results.count(True)} passed, {results.count(False)} failed")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
