#!/usr/bin/env python3
"""Times lmprep tokenize from Parquet and from a list of strings, beside JSON Lines and beside its peers."""

import argparse
import json
import os
import statistics
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from time import perf_counter
from typing import Any

from compare import Contender, describe_hardware

HERE = Path(__file__).absolute().parent
GROUP_ROWS = 1000  # as in FineWeb


def write_parquet(table: Any, path: Path, group_rows: int) -> Path:
    import_module("pyarrow.parquet").write_table(table, path, row_group_size=group_rows, compression="snappy")
    return path


def format_row(name: str, ours: list[float], theirs: list[float], peak: str = "") -> str:
    ratio = statistics.median(a / b for a, b in zip(ours, theirs, strict=True))
    times = f"{statistics.median(ours):.2f} | {statistics.median(theirs):.2f}"
    return f"| {name} | {len(ours)} | {times} | {ratio:.2f} | {peak} |"


@dataclass
class Bench:
    options: argparse.Namespace
    scratch: Path

    @cached_property
    def table(self) -> Any:
        return import_module("pyarrow.json").read_json(self.options.corpus).select(["text"])

    @cached_property
    def parquet(self) -> Path:
        return write_parquet(self.table, self.scratch / "groups.parquet", GROUP_ROWS)

    def lmprep(self, source: Path) -> Contender:
        words = [self.options.build / "bin/lmprep", "tokenize", "--input", source, "--output-prefix", "p"]
        words += ["--tokenizer-model", self.options.tokenizer, "--workers", self.options.workers]
        return Contender("lmprep", [str(word) for word in words], 0)

    def peer(self, name: str, source: Path) -> Contender:
        words = [sys.executable, HERE / "subword_peers.py", name, self.options.tokenizer, source]
        return Contender(name, [str(word) for word in words], 0)

    def count_tokens(self) -> int:
        """Of the last run."""
        output = self.scratch / "out"
        if (output / "peer.json").exists():
            return int(json.loads((output / "peer.json").read_text())["tokens"])
        return (output / "p_text_document.bin").stat().st_size // 2

    def race(self, name: str, first: Contender, second: Contender, runs: int) -> str:
        for _ in range(runs):
            counts = []
            for contender in first, second:
                contender.run(self.scratch / "out")
                counts.append(self.count_tokens())
            if counts[0] != counts[1]:
                sys.exit(f"{name}: the numbers of tokens differ: {counts}")
        return format_row(name, first.seconds, second.seconds, f"{first.peak_mib:.0f}, {second.peak_mib:.0f}")


def groups(bench: Bench) -> str:
    contenders = bench.lmprep(bench.parquet), bench.lmprep(bench.options.corpus)
    return bench.race("Parquet, over JSON Lines", *contenders, bench.options.runs)


def one_group(bench: Bench) -> str:
    copies = -(-(10**9) // bench.table.nbytes)
    table = import_module("pyarrow").concat_tables([bench.table] * copies)
    single = write_parquet(table, bench.scratch / "single.parquet", len(table))
    many = write_parquet(table, bench.scratch / "many.parquet", GROUP_ROWS)
    name = f"One row group of {table.nbytes / 1e9:.1f} GB, over small ones"
    return bench.race(name, bench.lmprep(single), bench.lmprep(many), min(bench.options.runs, 3))


def gigatoken(bench: Bench) -> str:
    contenders = bench.peer("gigatoken", bench.parquet), bench.lmprep(bench.parquet)
    return bench.race("gigatoken, over lmprep", *contenders, bench.options.runs)


def datatrove(bench: Bench) -> str:
    rows = len(bench.table) * bench.options.slow_megabytes * 10**6 // bench.table.nbytes
    table = bench.table.slice(0, rows)
    start = write_parquet(table, bench.scratch / "start.parquet", GROUP_ROWS)
    name = f"datatrove, over lmprep, on {table.nbytes / 1e6:.0f} MB"
    return bench.race(name, bench.peer("datatrove", start), bench.lmprep(start), 1)


def strings(bench: Bench) -> str:
    """Only the calls are timed, since the list is there before."""
    sys.path.insert(0, str(bench.options.build / "python"))
    tokenize = import_module("lmprep").tokenize
    shared = {"tokenizer_model": bench.options.tokenizer, "workers": bench.options.workers}
    sources = {"texts": bench.table["text"].to_pylist(), "input": bench.options.corpus}
    seconds: dict[str, list[float]] = {keyword: [] for keyword in sources}
    for _ in range(bench.options.runs):
        for keyword, source in sources.items():
            with tempfile.TemporaryDirectory(dir=bench.scratch) as output:
                start = perf_counter()
                tokenize(**shared, **{keyword: source}, output_prefix=f"{output}/p")
                seconds[keyword].append(perf_counter() - start)
    return format_row("`texts=` a list, over JSON Lines", seconds["texts"], seconds["input"])


CASES: dict[str, Callable[[Bench], str]] = {
    case.__name__: case for case in (groups, one_group, gigatoken, datatrove, strings)
}


def parse_arguments() -> argparse.Namespace:
    def absolute(path: str) -> Path:
        return Path(os.path.abspath(path))

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=absolute, help="JSON Lines with the key text")
    parser.add_argument("tokenizer", type=absolute, help="GPT-2's tokenizer.json")
    parser.add_argument(
        "--build", type=absolute, default=HERE.parent / "build/check", help="with the tool and the module"
    )
    parser.add_argument("--cases", nargs="+", choices=list(CASES), default=list(CASES), help="default: all")
    parser.add_argument("--workers", type=int, default=2, help="lmprep's (default: 2)")
    parser.add_argument("--runs", type=int, default=15, help="of each side, in turn (default: 15)")
    parser.add_argument("--slow-megabytes", type=int, default=64, help="that datatrove gets (default: 64)")
    parser.add_argument("--scratch", type=Path, help="where files go (default: the temporary folder)")
    return parser.parse_args()


def main() -> None:
    options = parse_arguments()
    print(f"{options.corpus.name}; {describe_hardware()}\n")
    print("| A, over B | pairs | A's median s | B's | median ratio | peak MiB |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
        bench = Bench(options, Path(folder).absolute())
        for case in options.cases:
            print(CASES[case](bench), flush=True)


if __name__ == "__main__":
    main()
