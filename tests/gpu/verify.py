#!/usr/bin/env python3
"""Checks and times the CUDA backend, from a bundle that `./run bundle` made. It downloads nothing."""

import argparse
import concurrent.futures
import dataclasses
import gzip
import importlib.util
import os
import pathlib
import shutil
import subprocess
import sys
import tempfile
import time

HERE = pathlib.Path(__file__).resolve().parent
STAGES = ["check", "tests", "conformance", "sanitizer", "demo", "bench"]
CASES_PER_JOB = 500
CHECK_PARTS = 12
# The others take much of the device's memory.
SHARING_TESTS = ["build/tests/cuda-tests", "[gpu]~[alone]"]


@dataclasses.dataclass
class Job:
    name: str
    command: list[str]
    settings: dict[str, str] = dataclasses.field(default_factory=dict)
    shown_lines: int = 1  # Of a job that passes.


def torch_folder() -> pathlib.Path | None:
    spec = importlib.util.find_spec("torch")
    return pathlib.Path(spec.origin).parent if spec and spec.origin else None


def library_path() -> str:
    """The bundle's own libraries, and CUDA's from PyTorch's packages or from the toolkit."""
    torch = torch_folder()
    folders = [HERE / "lib", *(sorted(torch.parent.glob("nvidia/*/lib")) if torch else []), "/usr/local/cuda/lib64"]
    return os.pathsep.join([*map(str, folders), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])])


def conformance_jobs(suites: list[str], scratch: pathlib.Path) -> list[Job]:
    """Each suite in parts, since most of the time goes to compiling kernels, on one core."""
    jobs = []
    for path in sorted((HERE / "conformance/cases").glob("*.jsonl.gz")):
        suite = path.name.removesuffix(".jsonl.gz")
        cases = gzip.decompress(path.read_bytes()).splitlines(keepends=True) if not suites or suite in suites else []
        for first in range(0, len(cases), CASES_PER_JOB):
            folder = scratch / f"{suite}-{first}"
            folder.mkdir()
            (folder / path.name).write_bytes(gzip.compress(b"".join(cases[first : first + CASES_PER_JOB]), 1))
            command = ["conformance/check.py", "build/shunt", "--mode", "cuda", "--cases", str(folder)]
            jobs.append(Job(f"conformance-{folder.name}", [sys.executable, *command]))
    return jobs


def sanitizer_jobs() -> list[Job]:
    sanitizer = shutil.which("compute-sanitizer") or "/usr/local/cuda/bin/compute-sanitizer"
    # Without the cache every tensor is an allocation of its own, whose bounds the sanitizer knows.
    settings = {"SHUNT_CUDA_CACHE": "0", "RC_PARAMS": "seed=1 max_success=8 noshrink=1"}
    check = ["build/shunt", "check", "--backend", "cuda", "--in-process", "--part"]
    runs = [("memcheck", f"check-{part + 1}", [*check, f"{part + 1}/{CHECK_PARTS}"]) for part in range(CHECK_PARTS)]
    runs += [(tool, "tests", SHARING_TESTS) for tool in ["memcheck", "synccheck"]]
    # Those that keep the device busy on purpose would take it too long.
    runs += [("racecheck", "tests", [SHARING_TESTS[0], SHARING_TESTS[1] + "~[busy]"])]
    return [
        Job(f"{tool}-{name}", [sanitizer, "--tool", tool, "--error-exitcode", "1", *command], settings)
        for tool, name, command in runs
    ]


def run(job: Job, logs: pathlib.Path, seconds: float | None) -> bool:
    start = time.monotonic()
    log = logs / f"{job.name}.log"
    with log.open("w") as output:
        limit = ["timeout", str(seconds)] if seconds else []
        status = subprocess.call([*limit, *job.command], env=os.environ | job.settings, stdout=output, stderr=output)
    lines = log.read_text(errors="replace").strip().splitlines()
    shown = "".join(f"\n    {line}" for line in lines[-(job.shown_lines if status == 0 else 10) :])
    print(f"{job.name}: {'passed' if status == 0 else 'FAILED'} in {time.monotonic() - start:.0f} s{shown}", flush=True)
    return status == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stage", action="append", choices=STAGES, help="default: all that the bundle has files for")
    parser.add_argument("--suite", action="append", default=[], help="only these conformance suites")
    parser.add_argument("--logs", type=pathlib.Path, default=HERE / "logs")
    parser.add_argument("--timeout", type=float, help="seconds for each job")
    parser.add_argument("--shift", action="append", help="of the benchmarks' sizes; may be repeated")
    parser.add_argument("--rounds", default="2", help="of the benchmarks")
    options = parser.parse_args()
    logs = options.logs.resolve()
    logs.mkdir(parents=True, exist_ok=True)
    os.chdir(HERE)
    os.environ["LD_LIBRARY_PATH"] = library_path()
    needs = {"conformance": (HERE / "conformance").exists(), "demo": (HERE / "data").exists(), "bench": torch_folder()}
    stages = options.stage or [stage for stage in STAGES if needs.get(stage, True)]
    if lacking := [stage for stage in stages if not needs.get(stage, True)]:
        sys.exit(f"cannot run {', '.join(lacking)}: it needs `./run bundle --conformance` or `--data`, or PyTorch")
    print("Stages:", ", ".join(stages))

    compare = [sys.executable, "tests/benchmarks/compare.py", "--libtorch", str(torch_folder()), "--backend", "cuda"]
    with tempfile.TemporaryDirectory() as scratch:
        together = {
            "sanitizer": sanitizer_jobs(),
            "check": [Job("check", ["build/shunt", "check", "--backend", "cuda"], shown_lines=5)],
            "tests": [Job("tests", SHARING_TESTS)],
            "bench": [Job("build-peer", [*compare, "--build-only"])],
            "conformance": conformance_jobs(options.suite, pathlib.Path(scratch)) if "conformance" in stages else [],
        }
        chosen = [job for stage, jobs in together.items() if stage in stages for job in jobs]
        with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
            results = list(pool.map(lambda job: run(job, logs, options.timeout), chosen))
    alone = {
        "tests": [Job("tests-alone", ["build/tests/cuda-tests", "[gpu][alone]"])],
        "demo": [
            Job(name, [f"build/examples/{name}", "--backend", "cuda", "--data", "data"], shown_lines=2)
            for name in ["mlp", "cnn"]
        ],
        "bench": [
            Job(f"bench-{shift}", [*compare, "--shift", shift, "--rounds", options.rounds], shown_lines=11)
            for shift in options.shift or ["0"]
        ],
    }
    results += [run(job, logs, options.timeout) for stage, jobs in alone.items() if stage in stages for job in jobs]
    print(f"{results.count(True)} passed, {results.count(False)} failed; the logs are in {logs}")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
