"""`torch.compile`'s side of capture.cpp."""

import ctypes
import os
import sys
import tempfile
import time

import torch  # type: ignore[import-not-found]
from nested_peer import nanoseconds


def mixed(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return (((a * b + a).tanh() * 0.5 - b).sigmoid() * a).relu()


def plain(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return (((a * b + a) * 0.5 - b).abs() * a + 1.0).relu()


def summed(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return ((a - b) * (a - b) * 0.5).sum(1)


def first_step(off: int) -> float:
    weights = [torch.randn(size, requires_grad=True) for size in [(32, 32), (32,), (10, 32), (10,)]]
    x, y = torch.randn(16 + off, 32), torch.randint(10, (16 + off,))
    functional = torch.nn.functional

    def loss() -> torch.Tensor:
        return functional.cross_entropy(functional.linear(functional.linear(x, *weights[:2]).relu(), *weights[2:]), y)

    start = time.perf_counter_ns()
    torch.compile(loss)().backward()
    return time.perf_counter_ns() - start


def main() -> None:
    threads, off, wanted = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
    torch.set_num_threads(threads)
    # Without this, conda-forge's build fails its own test for vector code, and makes loops that are ten times slower.
    sleef = f"{sys.prefix}/lib/libsleef.so"
    if os.path.exists(sleef):
        ctypes.CDLL(sleef, ctypes.RTLD_GLOBAL)
        os.environ["TORCHINDUCTOR_VEC_ISA_OK"] = "1"
    # The first call is to find nothing compiled.
    with tempfile.TemporaryDirectory() as cache:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = cache
        if wanted in "first_call/mlp_small":
            print(f"first_call/mlp_small {first_step(off):.2f} 0")
        a, b = torch.randn(2, 1024 + off, 1024 + 3 * off).unbind()
        for chain in (mixed, plain, summed):
            if wanted in (name := f"inductor/{chain.__name__}"):
                compiled = torch.compile(chain)
                print(f"{name} {nanoseconds(lambda: compiled(a, b)):.2f} 0")  # noqa: B023


if __name__ == "__main__":
    main()
