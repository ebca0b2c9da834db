"""PyTorch's side of nested.cpp: for each workload, the faster of the layouts that can run it."""

import contextlib
import functools
import sys
import timeit
import warnings
from collections.abc import Callable
from typing import Any

import torch  # type: ignore[import-not-found]

HEADS = 4


def nanoseconds(call: Callable[[], Any]) -> float:
    call()
    count = 1
    while timeit.timeit(call, number=count) < 8e-3:
        count *= 2
    return min(timeit.repeat(call, number=count, repeat=9)) / count * 1e9


def workloads(rows: list[torch.Tensor], layout: torch.layout) -> dict[str, Callable[[], Any]]:
    features = rows[0].size(1)
    make = functools.partial(torch.nested.nested_tensor, rows, layout=layout)
    x = make()
    y = x.clone()
    sizes = (len(rows), -1, HEADS, features // HEADS)
    heads = x.reshape(sizes).transpose(1, 2)
    weight, bias = torch.randn(features, features), torch.randn(features)
    functional = torch.nn.functional
    return {
        "attention": lambda: functional.scaled_dot_product_attention(heads, heads, heads),
        "reshape": lambda: x.reshape(sizes),
        "sum_ragged": lambda: x.sum(1),
        "linear": lambda: functional.linear(x, weight, bias),
        "softmax": lambda: x.softmax(2),
        "softmax_ragged": lambda: x.softmax(1),
        "add": lambda: x + y,
        "layer_norm": lambda: functional.layer_norm(x, (features,), bias, bias),
        "from_list": make,
        "to_padded": lambda: x.to_padded_tensor(0.0),
        "unbind": x.unbind,
    }


def main() -> None:
    threads, off, wanted = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
    warnings.simplefilter("ignore")
    torch.set_num_threads(threads)
    for group, count, shortest, longest, features in [("nested", 256, 4, 63, 64), ("nested_long", 48, 20, 300, 96)]:
        lengths = [shortest + row * 37 % (longest + off - shortest + 1) for row in range(count + off)]
        rows = [torch.randn(length, features) for length in lengths]
        times: dict[str, list[float]] = {}
        for layout in (torch.strided, torch.jagged):
            for name, call in workloads(rows, layout).items():
                with contextlib.suppress(RuntimeError, NotImplementedError, ValueError):
                    if wanted in f"{group}/{name}":
                        measured = nanoseconds(call)
                        times.setdefault(name, []).append(measured)
        for name, found in times.items():
            print(f"{group}/{name} {min(found):.2f} 0")


if __name__ == "__main__":
    main()
