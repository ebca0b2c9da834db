#!/usr/bin/env python3
"""Exports pretrained models from PyTorch, and compares shunt's outputs and times with eager PyTorch's."""

import argparse
import importlib
import pathlib
import statistics
import subprocess
import sys
import tempfile
import time
import unittest.mock
from collections.abc import Callable
from typing import Any

# Lint has none of these, so they come without types.
torch, transformers, hub, safetensors = map(
    importlib.import_module, ["torch", "transformers", "huggingface_hub", "safetensors.torch"]
)

BUILD = pathlib.Path(__file__).resolve().parents[2] / "build"
TOLERANCE = 1e-3
TEXT = "The lighthouse keeper wrote down the wind, the tide and every ship that passed, and then put out the lamp. "
PROMPTS = ["The first thing to know about tensors is", "Zoë's café — 3.50 €,\n\n  naïve?! 日本語 it'll"]

Tensor = Any
Module = Any
Inputs = dict[str, Tensor]
# A module, its inputs for a batch and a length, and the dynamic dimensions.
Case = tuple[Module, Callable[[int, int], Inputs], dict[str, Any]]


def text_model(name: str, kind: str, **settings: bool) -> Case:
    class Plain(torch.nn.Module):  # type: ignore[name-defined,misc]
        def __init__(self) -> None:
            super().__init__()
            self.model = getattr(transformers, kind).from_pretrained(name)

        def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
            return self.model(input_ids=input_ids, attention_mask=attention_mask, **settings)[0]

    tokens = transformers.AutoTokenizer.from_pretrained(name)(TEXT * 20, return_tensors="pt").input_ids[0]

    def inputs(batch: int, length: int) -> Inputs:
        mask = torch.ones(batch, length, dtype=torch.long)
        mask[1:, -3:] = 0
        return {"input_ids": tokens[: batch * length].view(batch, length).clone(), "attention_mask": mask}

    return Plain(), inputs, {name: {1: torch.export.Dim.AUTO} for name in ["input_ids", "attention_mask"]}


def picture_model(name: str) -> Case:
    # timm imports torchvision, but needs it only to load pictures.
    for part in ["", ".transforms", ".transforms.functional", ".ops", ".ops.misc", ".datasets"]:
        sys.modules["torchvision" + part] = unittest.mock.MagicMock()
    model = importlib.import_module("timm").create_model(f"hf-hub:{name}", pretrained=True)
    return model, lambda batch, _: {"x": torch.randn(batch, 3, 224, 224)}, {}


MODELS: dict[str, Callable[[str], Case]] = {
    "distilbert/distilgpt2": lambda name: text_model(name, "AutoModelForCausalLM", use_cache=False),
    "sentence-transformers/all-MiniLM-L6-v2": lambda name: text_model(name, "AutoModel"),
    "timm/resnet18.a1_in1k": picture_model,
}


def output_of(*command: object) -> str:
    return subprocess.check_output(list(map(str, command)), text=True)


def fastest(module: Module, inputs: Inputs) -> float:
    times: list[float] = []
    while sum(times) < 1:
        start = time.perf_counter()
        module(**inputs)
        times.append(time.perf_counter() - start)
    return min(times)


def largest_error(archive: pathlib.Path, module: Module, inputs: Inputs) -> float:
    given, found = archive.with_suffix(".in"), archive.with_suffix(".out")
    safetensors.save_file(inputs, given)
    errors = []
    for flags in [[], ["--compile"]]:
        output_of(BUILD / "shunt", "run", archive, "--inputs", given, "--outputs", found, *flags)
        (output,) = safetensors.load_file(found).values()
        errors.append((output - module(**inputs)).abs().max())
    return float(torch.stack(errors).max())


def compare(name: str, folder: pathlib.Path, options: argparse.Namespace, ratios: dict[int, list[float]]) -> bool:
    module, inputs, dynamic = MODELS[name](name)
    exported = torch.export.export(module.eval(), (), inputs(1, 16), dynamic_shapes=dynamic or None)
    archive, core = (folder / f"{name.partition('/')[2]}{kind}.pt2" for kind in ["", "-core"])
    torch.export.save(exported, archive)
    torch.export.save(exported.run_decompositions(), core)
    with torch.inference_mode():
        timed = inputs(1, options.length)
        errors = [largest_error(path, module, timed) for path in [archive, core]]
        print(f"{name}: the largest difference is {errors[0]:.1e}, and {errors[1]:.1e} once decomposed")
        for threads in options.threads or [1, 2]:
            torch.set_num_threads(threads)
            turns = []
            for _ in range(options.rounds):
                ours = output_of(BUILD / "tests/models/time-model", archive, archive.with_suffix(".in"), threads)
                turns.append([fastest(module, timed), *map(float, ours.split())])
            peer, eager, compiled = (min(times) * 1e3 for times in zip(*turns, strict=True))
            ratios.setdefault(threads, []).append(peer / compiled)
            print(f"  {threads} threads: PyTorch {peer:.1f} ms, eager {eager:.1f}, compiled {compiled:.1f}", end="")
            print(f": {peer / compiled:.2f}x", flush=True)
    return all(error < TOLERANCE for error in errors)


def continues_alike(name: str) -> bool:
    folder = hub.snapshot_download(
        name, allow_patterns=["config.json", "vocab.json", "merges.txt", "model.safetensors"]
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder)
    alike = True
    for prompt in PROMPTS:
        given = tokenizer(prompt, return_tensors="pt")
        start = time.perf_counter()
        expected = model.generate(**given, max_new_tokens=40, do_sample=False)[0].tolist()
        rate = (len(expected) - given.input_ids.numel()) / (time.perf_counter() - start)
        print(f"{name}: PyTorch gives {rate:.1f} tokens a second, and the example ", end="", flush=True)
        alike &= (
            list(map(int, output_of(BUILD / "examples/gpt2-text", folder, prompt, "--numbers").split())) == expected
        )
    print(f"{name}: the greedy tokens {'are equal' if alike else 'DIFFER'}")
    return alike


def exchanges_all_dtypes(folder: pathlib.Path) -> bool:
    """Through a model that flips its inputs, so that each side reads the other's file."""
    names = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64"]
    tensors = [(torch.randn(2, 3) * 40).int().to(getattr(torch, name)) for name in names]

    class Flip(torch.nn.Module):  # type: ignore[name-defined,misc]
        def forward(self, given: list[Tensor]) -> list[Tensor]:
            return [tensor.flip(1) for tensor in given]

    exported = torch.export.export(Flip(), (tensors,))
    archive, given, found = (folder / name for name in ["flip.pt2", "flip.in", "flip.out"])
    torch.export.save(exported, archive)
    safetensors.save_file(dict(zip(exported.graph_signature.user_inputs, tensors, strict=True)), given)
    output_of(BUILD / "shunt", "run", archive, "--inputs", given, "--outputs", found)
    outputs = map(safetensors.load_file(found).get, exported.graph_signature.user_outputs)
    alike = all(y.dtype == x.dtype and y.equal(x.flip(1)) for x, y in zip(tensors, outputs, strict=True))
    print(f"safetensors: the ten dtypes {'come back equal' if alike else 'DIFFER'}")
    return alike


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run models", description=__doc__)
    parser.add_argument("--only", default="", help="only models with this in their names")
    parser.add_argument("--threads", type=int, action="append", help="may be repeated; default: 1 and 2")
    parser.add_argument("--length", type=int, default=32, help="of the texts, in tokens")
    parser.add_argument("--rounds", type=int, default=3, help="turns for each side; the fastest counts")
    parser.add_argument("--keep", type=pathlib.Path, help="a folder to leave the archives in")
    options = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.manual_seed(0)
    ratios: dict[int, list[float]] = {}
    results = [continues_alike(name) for name in ["openai-community/gpt2"] if options.only in name]
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or pathlib.Path(scratch)
        results += [exchanges_all_dtypes(folder)] if options.only in "safetensors" else []
        results += [compare(name, folder, options, ratios) for name in MODELS if options.only in name]
    for threads, each in ratios.items():
        print(f"{threads} threads: geometric mean {statistics.geometric_mean(each):.2f}x, worst {min(each):.2f}x")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
