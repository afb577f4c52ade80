#!/usr/bin/env python3
"""Times TokenLoader beside megatron-core, and PackedLoader beside TRL, on seeded datasets.

Run it with a Python that has lmprep. Each run is a new process on one thread, the two sides take turns, and
the times leave out the imports. The large datasets have real indexes, and holes for their ids.
"""

import argparse
import importlib
import json
import os
import statistics
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

SEQUENCE_LENGTH = 2048
BATCH_SIZE = 8
EOD = 50256
Figures = dict[str, float]


def document_lengths(count: int) -> Any:
    """About 700 tokens on average, as in text from the web."""
    return np.random.default_rng(count).lognormal(6, 1.05, count).astype(np.int32) + 1


def write_dataset(prefix: Path, documents: int, with_ids: bool) -> None:
    lengths = document_lengths(documents)
    ends = np.cumsum(lengths, dtype=np.int64)
    with open(f"{prefix}.idx", "wb") as index:
        index.write(b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, 8, documents, documents + 1))
        for array in lengths, 2 * (ends - lengths), np.arange(documents + 1):
            array.tofile(index)
    with open(f"{prefix}.bin", "wb") as data:
        data.truncate(2 * int(ends[-1]))
        if with_ids:
            ids = np.random.default_rng(1).integers(EOD, size=ends[-1], dtype=np.uint16)
            ids[ends - 1] = EOD
            ids.tofile(data)


def lmprep_batches(prefix: str, resets: bool, cache: str) -> Callable[[], Iterable[Any]]:
    import lmprep

    return lambda: lmprep.TokenLoader(
        prefix,
        sequence_length=SEQUENCE_LENGTH,
        batch_size=BATCH_SIZE,
        eod=EOD,
        eod_mask_loss=resets,
        reset_position_ids=resets,
        cache=cache or None,
    )


def megatron_batches(prefix: str, resets: bool, cache: str) -> Callable[[], Iterable[Any]]:
    builder = importlib.import_module("megatron.core.datasets.blended_megatron_dataset_builder")
    gpt = importlib.import_module("megatron.core.datasets.gpt_dataset")
    torch_data = importlib.import_module("torch.utils.data")
    tokenizer = argparse.Namespace(eod=EOD, vocab_size=EOD + 1, unique_identifiers={})

    def batches() -> Iterable[Any]:
        config = gpt.GPTDatasetConfig(
            random_seed=1234,
            sequence_length=SEQUENCE_LENGTH,
            blend=([prefix], None),
            split="1",
            path_to_cache=cache,
            tokenizer=tokenizer,
            reset_position_ids=resets,
            eod_mask_loss=resets,
            reset_attention_mask=False,
            create_attention_mask=False,
        )
        parts = builder.BlendedMegatronDatasetBuilder(
            gpt.GPTDataset, [None] * 3, lambda: True, config
        ).build()
        loader: Iterable[Any] = torch_data.DataLoader(parts[0], batch_size=BATCH_SIZE, drop_last=True)
        return loader

    return batches


def measure_batches(side: str, prefix: str, resets: bool, cache: str, steps: int | None) -> Figures:
    make = {"lmprep": lmprep_batches, "megatron-core": megatron_batches}[side](prefix, resets, cache)
    start = perf_counter()
    batches = iter(make())
    first = next(batches)
    ready = perf_counter()
    tokens = BATCH_SIZE * SEQUENCE_LENGTH * sum(1 for _ in islice(batches, steps))
    return {
        "seconds to the first batch": ready - start,
        "million tokens/s": tokens / 1e6 / (perf_counter() - ready),
        "proof": tokens + sum(int(np.asarray(first[key]).sum()) for key in ("labels", "position_ids")),
    }


def measure_packing(side: str, prefix: str, documents: int) -> Figures:
    if side == "lmprep":
        import lmprep

        start = perf_counter()
        loader = lmprep.PackedLoader(prefix, sequence_length=SEQUENCE_LENGTH, overlong="split")
        next(iter(loader))
        return {
            "seconds": perf_counter() - start,
            "padding %": 100 * loader.padding,
            "proof": loader.report.tokens,
        }

    arrow, datasets, trl = map(importlib.import_module, ["pyarrow", "datasets", "trl.data_utils"])
    datasets.disable_progress_bars()
    bounds = np.append(0, np.cumsum(document_lengths(documents))).astype(np.int32)
    column = arrow.ListArray.from_arrays(bounds, np.fromfile(f"{prefix}.bin", np.uint16))
    table = datasets.Dataset(arrow.table({"input_ids": column}), fingerprint="bench")
    start = perf_counter()
    rows = len(trl.pack_dataset(table, SEQUENCE_LENGTH, "bfd_split"))
    tokens = int(bounds[-1])
    return {
        "seconds": perf_counter() - start,
        "padding %": 100 - 100 * tokens / rows / SEQUENCE_LENGTH,
        "proof": tokens,
    }


def run_apart(python: str, function: Callable[..., Figures], *arguments: object) -> Figures:
    command = [python, "-W", "ignore", __file__, "--measure", json.dumps([function.__name__, *arguments])]
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    output = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout
    figures: Figures = json.loads(output.splitlines()[-1])
    return figures


def compare(title: str, sides: list[str], runs: int, run: Callable[[str], Figures], shown: list[str]) -> None:
    results: dict[str, list[Figures]] = {side: [] for side in sides}
    for _ in range(runs):
        for side in sides:
            results[side].append(run(side))
    if len({figures["proof"] for of_side in results.values() for figures in of_side}) != 1:
        sys.exit(f"{title}: the runs disagree: {results}")
    for name in shown:
        medians = [f"{side} {statistics.median(f[name] for f in results[side]):.4g}" for side in sides]
        print(f"{title}, {name}, median of {runs}: {', '.join(medians)}", flush=True)


def run_parts(options: argparse.Namespace, scratch: Path) -> None:
    def dataset(documents: int, with_ids: bool = False) -> str:
        prefix = scratch / str(documents)
        if not prefix.with_suffix(".bin").exists():
            write_dataset(prefix, documents, with_ids)
        return str(prefix)

    def python_of(side: str) -> str:
        return sys.executable if side == "lmprep" else str(options.torch_python)

    def batches(
        prefix: str, resets: bool, steps: int | None, cached: bool = False
    ) -> Callable[[str], Figures]:
        def run(side: str) -> Figures:
            with tempfile.TemporaryDirectory(dir=scratch) as fresh:
                cache = fresh if cached or side != "lmprep" else ""  # Megatron always writes one
                if cached:
                    run_apart(python_of(side), measure_batches, side, prefix, resets, cache, 0)
                return run_apart(python_of(side), measure_batches, side, prefix, resets, cache, steps)

        return run

    def packing(prefix: str, documents: int) -> Callable[[str], Figures]:
        return lambda side: run_apart(python_of(side), measure_packing, side, prefix, documents)

    with_megatron, with_trl = (
        ["lmprep", peer] if options.torch_python else ["lmprep"] for peer in ("megatron-core", "TRL")
    )
    rate, wait, packed = ["million tokens/s"], ["seconds to the first batch"], ["seconds", "padding %"]
    parts: dict[str, Callable[[], tuple[list[str], Callable[[str], Figures], list[str]]]] = {
        "plain": lambda: (with_megatron, batches(dataset(100_000, True), False, None), rate),
        "eod-options": lambda: (with_megatron, batches(dataset(100_000, True), True, None), rate),
        "start": lambda: (with_megatron, batches(dataset(30_000_000), False, 0), wait),
        "cached-start": lambda: (with_megatron, batches(dataset(30_000_000), False, 0, cached=True), wait),
        "padding": lambda: (with_trl, packing(dataset(100_000, True), 100_000), packed),
        "pack-1M": lambda: (["lmprep"], packing(dataset(10**6), 10**6), packed),
        "pack-10M": lambda: (["lmprep"], packing(dataset(10**7), 10**7), packed),
    }
    for name in options.parts or parts:
        sides, run, shown = parts[name]()
        compare(name, sides, options.runs, run, shown)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", help="plain, eod-options, start, cached-start, padding, pack-1M, pack-10M"
    )
    parser.add_argument("--torch-python", help="a Python that has megatron-core and TRL")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument(
        "--scratch", type=Path, help="where the datasets are kept (default: a temporary folder)"
    )
    parser.add_argument("--measure", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        return print(json.dumps(globals()[options.measure[0]](*options.measure[1:])))
    if not options.torch_python:
        print("megatron-core and TRL are skipped; pass --torch-python", file=sys.stderr)
    with tempfile.TemporaryDirectory() as temporary:
        run_parts(options, options.scratch or Path(temporary))


if __name__ == "__main__":
    main()
