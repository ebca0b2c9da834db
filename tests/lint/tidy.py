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
import shutil
import subprocess
import sys

ROOT = pathlib.Path(__file__).parents[2].resolve()
BUILD = ROOT / "build"
# One of Highway's targets shows all that the others would.
FLAGS = ["-Wno-unknown-warning-option", "-Wno-ignored-optimization-argument", "-DHWY_COMPILE_ONLY_STATIC"]
KEPT = re.compile("'?(-I|-D|-isystem|-x|--cuda|-nocuda|-Wno-unknown)")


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


def cuda_entries(inputs: dict[str, list[pathlib.Path]]) -> list[dict[str, str]]:
    """What nvcc compiled, which the compilation database lacks, with the flags that clang needs for it."""
    toolkit = pathlib.Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").parents[1]
    command = (
        f"-xcuda --cuda-host-only --cuda-path={toolkit} --cuda-gpu-arch=sm_80 -nocudalib -Wno-unknown-cuda-version "
        f"-isystem{toolkit}/include/cccl -I../tests/lint/cuda -Iinclude -Iops/generated -Ibackends/cuda "
        "-D__CUDA_ARCH_LIST__=800"
    )
    return [
        {"file": os.path.relpath(files[0], BUILD), "output": target, "command": command}
        for target, files in inputs.items()
        if target.endswith(".cu.o") and files[0].exists()
    ]


@functools.cache
def digest(path: pathlib.Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def tidy(entry: dict[str, str], inputs: list[pathlib.Path], cache: pathlib.Path) -> bool:
    source = (BUILD / entry["file"]).resolve()
    flags = [flag.strip("'") for flag in re.findall(r"(?:'[^']*'|\S)+", entry["command"]) if KEPT.match(flag)]
    arguments = ["-std=c11" if source.suffix == ".c" else "-std=c++20", *FLAGS, *flags]
    settings = [path for folder in source.parents if (path := folder / ".clang-tidy").exists()]
    command = " ".join(arguments).replace(str(ROOT), "")
    passed = cache / hashlib.sha256(command.encode() + b"".join(map(digest, [*inputs, *settings]))).hexdigest()
    if passed.exists():
        return True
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
        for entry in [*json.loads((BUILD / "compile_commands.json").read_text()), *cuda_entries(inputs)]
        if entry["file"].startswith("../") and (not chosen or (BUILD / entry["file"]).resolve() in chosen)
    ]
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda entry: tidy(entry, inputs[entry["output"]], options.cache), entries))
    print(f"clang-tidy: {results.count(True)} passed, {results.count(False)} failed")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
