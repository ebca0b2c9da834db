#!/usr/bin/env python3
"""Times shunt beside libtorch, taking turns, and prints the ratios."""

import argparse
import collections
import concurrent.futures
import json
import os
import pathlib
import shlex
import statistics
import subprocess
import sys
import tempfile
import time

HERE = pathlib.Path(__file__).resolve().parent
COMPILER = [*shlex.split(os.environ.get("CXX", "c++")), "-std=c++20", "-O2"]
PLAIN_COPY = "bandwidth/copy"
START = "start/add_two"
ONE_HEADER = "#include <{0}/ops/add.h>\n{1}::Tensor twice(const {1}::Tensor& x) {{ return {1}::add(x, x); }}\n"


def peer_includes(prefix: pathlib.Path) -> list[str]:
    return ["-DPEER", f"-I{prefix / 'include'}"]


def build_peer(prefix: pathlib.Path, program: pathlib.Path, sources: list[pathlib.Path]) -> pathlib.Path:
    library = prefix / "lib"
    stamp = program.with_suffix(".prefix")
    newest = max(path.stat().st_mtime for path in [*sources, *HERE.rglob("*.h")])
    if not (program.exists() and program.stat().st_mtime > newest and stamp.read_text() == str(prefix)):
        print("Building the benchmarks against libtorch ...", flush=True)
        stamp.write_text(str(prefix))
        paths = [f"-L{library}", f"-Wl,-rpath,{library}", f"-Wl,-rpath-link,{library}"]
        libraries = ["-Wl,--no-as-needed", "-ltorch_cpu", "-lc10"]
        libraries += ["-ltorch_cuda", "-lc10_cuda"] if (library / "libtorch_cuda.so").exists() else []
        with tempfile.TemporaryDirectory() as folder, concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
            commands = [[*COMPILER, *peer_includes(prefix), "-c", str(source)] for source in sources]
            list(pool.map(lambda command: subprocess.run(command, cwd=folder, check=True), commands))
            subprocess.run([*COMPILER, *pathlib.Path(folder).iterdir(), *paths, *libraries, "-o", program], check=True)
    return program


def nanoseconds(program: pathlib.Path, arguments: list[str], moved: dict[str, float]) -> dict[str, float]:
    """Also notes in `moved` the bytes that a workload must read and write, where it says."""
    lines = subprocess.run([program, *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    rows = [line.split() for line in lines]
    moved.update((name, float(size)) for name, _, size in rows if float(size) > 0)
    return {name: float(value) for name, value, _ in rows}


def compile_nanoseconds(source: str, flags: list[str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter_ns()
        subprocess.run(
            [*COMPILER, *flags, "-xc++", "-c", "-", "-o", f"{folder}/a.o"], input=source, text=True, check=True
        )
        return {"compile/one_header": time.perf_counter_ns() - start}


def start_nanoseconds(program: pathlib.Path) -> dict[str, float]:
    def once() -> float:
        start = time.perf_counter_ns()
        subprocess.run([program], check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter_ns() - start

    return {START: min(once() for _ in range(5))}


def shunt_flags(build: pathlib.Path) -> list[str]:
    environment = os.environ | {"PKG_CONFIG_PATH": str(build / "meson-uninstalled")}
    return shlex.split(subprocess.check_output(["pkg-config", "--cflags", "shunt"], env=environment, text=True))


def duration(value: float) -> str:
    unit, size = next((u, s) for u, s in [("s", 1e9), ("ms", 1e6), ("us", 1e3), ("ns", 1)] if value >= s or s == 1)
    return f"{value / size:.1f} {unit:2}"


def report(peer: dict[str, float], ours: dict[str, float], moved: dict[str, float]) -> None:
    # libtorch leaves a plain copy to the driver, so that is what the memory can do.
    peak = moved[PLAIN_COPY] / peer[PLAIN_COPY] if PLAIN_COPY in moved else None
    print(f"{'workload':32}{'libtorch':>12}{'shunt':>12}{'ratio':>9}")
    groups = collections.defaultdict(list)
    for name in sorted((name for name in ours if name in peer), key=lambda name: name.partition("/")[0]):
        ratio = peer[name] / ours[name]
        groups[name.partition("/")[0]].append(ratio)
        share = f"{moved[name] / ours[name] / peak:6.0%} of {peak:.0f} GB/s" if peak and name in moved else ""
        print(f"{name:32}{duration(peer[name]):>12}{duration(ours[name]):>12}{ratio:>8.2f}x{share}")
    print()
    for group, ratios in groups.items():
        print(f"{group + '/':12} geometric mean {statistics.geometric_mean(ratios):6.2f}x, worst {min(ratios):6.2f}x")


def compare_operators(ours: pathlib.Path, peer: pathlib.Path, options: argparse.Namespace) -> None:
    best: dict[tuple[str, str, str], tuple[float, float]] = {}
    for _ in range(options.rounds):
        cases = subprocess.check_output([ours, str(options.threads), options.only])
        for case in map(json.loads, subprocess.check_output([peer, str(options.threads)], input=cases).splitlines()):
            key = (case["size"], case["variant"], case["op"])
            theirs, own = best.get(key, (case["peer"], case["ours"]))
            best[key] = (min(theirs, case["peer"]), min(own, case["ours"]))
    ratios = {key: theirs / own for key, (theirs, own) in best.items()}
    print(f"{'the worst cases':62}{'libtorch':>12}{'shunt':>12}{'ratio':>9}")
    for key in sorted(ratios, key=ratios.__getitem__)[: options.worst]:
        theirs, own = best[key]
        print(f"{key[2]:42}{key[0]:7}{key[1]:13}{duration(theirs):>12}{duration(own):>12}{ratios[key]:>8.2f}x")
    print()
    groups = collections.defaultdict(list)
    for (size, variant, _name), ratio in ratios.items():
        groups[size, "all"].append(ratio)
        groups[size, variant].append(ratio)
    for (size, variant), each in sorted(groups.items()):
        behind = sum(ratio < 0.8 for ratio in each)
        mean = statistics.geometric_mean(each)
        print(f"{size:7}{variant:13} geometric mean {mean:6.2f}x, {behind} of {len(each)} under 0.8x")


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("--libtorch", type=pathlib.Path, required=True, help="a prefix with include/ and lib/")
    parser.add_argument("--build", type=pathlib.Path, default=pathlib.Path("build"), help=argparse.SUPPRESS)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--shift", type=int, default=0, help="added to the sizes, to move them off round numbers")
    parser.add_argument("--only", default="", help="only workloads with this in their names")
    parser.add_argument("--rounds", type=int, default=3, help="turns for each side; the fastest counts")
    parser.add_argument("--backend", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--operators", action="store_true", help="instead, every operator on its first sample")
    parser.add_argument("--worst", type=int, default=20, help="how many of those to list")
    parser.add_argument("--build-only", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    prefix, build = options.libtorch.resolve(), options.build.resolve()
    if not (prefix / "include/ATen/ATen.h").exists():
        sys.exit(f"{prefix} is no libtorch prefix: it lacks include/ATen/ATen.h")

    if options.operators:
        peer = build_peer(prefix, build / "operators-libtorch", [HERE / "operators/peer.cpp"])
        compare_operators(build / "tests/benchmarks/time-operators", peer, options)
        return 0
    peer = build_peer(prefix, build / "benchmarks-libtorch", sorted(HERE.glob("*.cpp")))
    programs = [peer, build / "tests/benchmarks/benchmarks"]
    if options.build_only:
        return 0
    arguments = [str(options.threads), str(options.shift), options.only, options.backend]
    best: list[dict[str, float]] = [{}, {}]
    moved: dict[str, float] = {}
    starters = []
    if options.backend == "cpu" and options.only in START:
        peer_starter = build_peer(prefix, build / "start-libtorch", [HERE / "start/main.cpp"])
        starters = [peer_starter, build / "tests/benchmarks/add-two"]
    for _ in range(options.rounds):
        times = [nanoseconds(program, arguments, moved) for program in programs]
        if options.backend == "cpu" and (python := prefix / "bin/python").exists():
            for script in ["nested_peer.py", "capture_peer.py"]:
                times[0] |= nanoseconds(python, ["-B", str(HERE / script), *arguments], moved)
        if options.backend == "cpu" and options.only in "compile/one_header":
            times[0] |= compile_nanoseconds(ONE_HEADER.format("ATen", "at"), peer_includes(prefix))
            times[1] |= compile_nanoseconds(ONE_HEADER.format("shunt", "shunt"), shunt_flags(build))
        for side, starter in zip(times, starters, strict=False):
            side.update(start_nanoseconds(starter))
        for side, fastest in zip(times, best, strict=True):
            fastest.update((name, min(value, fastest.get(name, value))) for name, value in side.items())
    if not best[1]:
        sys.exit(f"no workload has '{options.only}' in its name")
    report(best[0], best[1], moved)
    if starters:
        theirs, own = (int(subprocess.check_output([starter])) / 1024 for starter in starters)
        print(f"{START} holds {theirs:.1f} MiB with libtorch, and {own:.1f} MiB with shunt")
    return 0


if __name__ == "__main__":
    sys.exit(main())
