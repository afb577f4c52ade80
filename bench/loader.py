#!/usr/bin/env python3
"""Times an epoch of LanguageModelLoader on one thread, beside fairseq's iterator.

Run it with a Python that has lmprep. Each run is a new process, and the files are in the page cache.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterable
from itertools import islice
from time import perf_counter
from typing import Any

Batches = Iterable[Any]


def import_lmprep() -> Callable[[str, str], Batches]:
    import lmprep
    import numpy  # noqa: F401 (so that neither side's time includes imports)

    def first_epoch(data: str, mode: Any) -> Batches:
        loader = lmprep.LanguageModelLoader(
            data, tokens_per_sample=512, sample_break_mode=mode, max_tokens=8192
        )
        return loader.epoch(1)

    return first_epoch


def import_fairseq() -> Callable[[str, str], Batches]:
    from fairseq.tasks import language_modeling  # type: ignore[import-not-found]

    def first_epoch(data: str, mode: str) -> Batches:
        settings = language_modeling.LanguageModelingConfig(
            data=data, sample_break_mode=mode, tokens_per_sample=512, dataset_impl=None, use_plasma_view=False
        )
        task = language_modeling.LanguageModelingTask.setup_task(settings)
        task.load_dataset("train", combine=True)
        iterator = task.get_batch_iterator(
            task.dataset("train"),
            max_tokens=8192,
            max_positions=512,
            ignore_invalid_inputs=True,
            required_batch_size_multiple=8,
        )
        batches: Batches = iterator.next_epoch_itr()
        return batches

    return first_epoch


IMPORTS = {"lmprep": import_lmprep, "fairseq": import_fairseq}


def measure(name: str, data: str, mode: str) -> dict[str, float]:
    first_epoch = IMPORTS[name]()
    start = perf_counter()
    batches = iter(first_epoch(data, mode))
    first = list(islice(batches, 1))
    ready = perf_counter()
    tokens = sum(batch["ntokens"] for batch in batches)
    return {
        "first_batch_seconds": ready - start,
        "tokens_per_second": tokens / (perf_counter() - ready),
        "tokens": tokens + sum(batch["ntokens"] for batch in first),
    }


def run_apart(python: str, name: str, options: argparse.Namespace) -> dict[str, float]:
    command = [python, "-W", "ignore", __file__, options.data, f"--mode={options.mode}", f"--measure={name}"]
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    output = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout
    result: dict[str, float] = json.loads(output.splitlines()[-1])
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a directory with train.idx, train.bin and dict.txt")
    parser.add_argument("--mode", default="none", choices=["none", "complete", "complete_doc"])
    parser.add_argument("--fairseq-python", help="a Python that has fairseq; it runs once")
    parser.add_argument("--runs", type=int, default=9, help="of lmprep (default: 9)")
    parser.add_argument("--measure", choices=list(IMPORTS), help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        return print(json.dumps(measure(options.measure, options.data, options.mode)))

    run_apart(sys.executable, "lmprep", options)  # fills the page cache
    results = {"lmprep": [run_apart(sys.executable, "lmprep", options) for _ in range(options.runs)]}
    if options.fairseq_python:
        results["fairseq"] = [run_apart(options.fairseq_python, "fairseq", options)]
    else:
        print("fairseq is skipped; pass --fairseq-python", file=sys.stderr)
    if len({run["tokens"] for runs in results.values() for run in runs}) != 1:
        sys.exit(f"the runs gave different numbers of tokens: {results}")

    print("| loader | runs | first batch, median s | million tokens/s, median | best |\n" + "|---" * 5 + "|")
    for name, runs in results.items():
        first = statistics.median(run["first_batch_seconds"] for run in runs)
        rates = [run["tokens_per_second"] / 1e6 for run in runs]
        print(f"| {name} | {len(runs)} | {first:.3f} | {statistics.median(rates):.1f} | {max(rates):.1f} |")


if __name__ == "__main__":
    main()
