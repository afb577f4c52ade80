#!/usr/bin/env python3
"""Times lmprep tokenize from Parquet, CSV, a JSON array and a list, beside JSON Lines."""

import argparse
import csv
import json
import random
import statistics
import sys
import tempfile
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from time import perf_counter
from typing import Any

from compare import describe_hardware
from timing import Contender, absolute_path, new_parser, print_table, run_in_turns

GROUP_ROWS = 1000  # as datatrove writes them


@dataclass
class Bench:
    options: argparse.Namespace
    scratch: Path

    @cached_property
    def table(self) -> Any:
        return import_module("pyarrow.json").read_json(self.options.corpus).select(["text"])

    def write(self, table: Any, group_rows: int = GROUP_ROWS) -> Path:
        path = self.scratch / f"{len(table)}-by-{group_rows}.parquet"
        if not path.exists():
            import_module("pyarrow.parquet").write_table(table, path, group_rows, compression="snappy")
        return path

    def lmprep(self, name: str, source: Path) -> Contender:
        flags = [f"--tokenizer-model={self.options.tokenizer}", f"--workers={self.options.workers}"]
        return Contender(
            name, [self.options.lmprep, "tokenize", f"--input={source}", "--output-prefix=p", *flags]
        )

    def race(self, turns: int, *contenders: Contender) -> None:
        run_in_turns(contenders, self.scratch, turns)
        counts = {(self.scratch / f"{n}/p_text_document.bin").stat().st_size for n in range(len(contenders))}
        if len(counts) != 1:
            sys.exit(f"the sizes of the outputs differ: {counts}")
        print_table(contenders)


def parquet(bench: Bench) -> None:
    bench.race(
        bench.options.runs,
        bench.lmprep("JSON Lines", bench.options.corpus),
        bench.lmprep("Parquet", bench.write(bench.table)),
        bench.lmprep("Parquet, one row group", bench.write(bench.table, len(bench.table))),
    )


def forms(bench: Bench) -> None:
    rows = bench.table.to_pylist()
    table, array = bench.scratch / "docs.csv", bench.scratch / "docs.json"
    with table.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, ["text"])
        writer.writeheader()
        writer.writerows(rows)
    array.write_text(json.dumps(rows, indent=2, ensure_ascii=False), encoding="utf-8")
    bench.race(
        bench.options.runs,
        bench.lmprep("JSON Lines", bench.options.corpus),
        bench.lmprep("CSV", table),
        bench.lmprep("JSON array", array),
    )


def large_group(bench: Bench) -> None:
    table = import_module("pyarrow").concat_tables([bench.table] * (10**9 // bench.table.nbytes + 1))
    bench.race(
        1, bench.lmprep(f"One row group of {table.nbytes / 1e9:.1f} GB", bench.write(table, len(table)))
    )


def strings(bench: Bench) -> None:
    """Only the calls are timed, since the list is there before."""
    tokenize = import_module("lmprep").tokenize

    def time_call(**source: Any) -> float:
        with tempfile.TemporaryDirectory(dir=bench.scratch) as output:
            shared = {"tokenizer_model": bench.options.tokenizer, "workers": bench.options.workers}
            start = perf_counter()
            tokenize(**source, **shared, output_prefix=f"{output}/p")
            return perf_counter() - start

    texts = bench.table["text"].to_pylist()
    pairs = [
        (time_call(texts=texts), time_call(input=bench.options.corpus)) for _ in range(bench.options.runs)
    ]
    from_list, from_file = map(statistics.median, zip(*pairs, strict=True))
    ratio = statistics.median(a / b for a, b in pairs)
    print(f"texts= a list: {from_list:.3f} s; JSON Lines: {from_file:.3f} s; paired ratio: {ratio:.2f}\n")


def where(bench: Bench) -> None:
    """Each condition keeps a tenth. Only `place`, which rises with the rows, lets row groups be skipped."""
    rows = len(bench.table)
    rng = random.Random(1)
    table = bench.table.append_column("score", [[rng.randrange(10) for _ in range(rows)]])
    table = table.append_column("place", [[10 * row // rows for row in range(rows)]])
    lines = bench.scratch / "scored.jsonl"
    with lines.open("w", encoding="utf-8") as file:
        for batch in table.to_batches(GROUP_ROWS):
            file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in batch.to_pylist())
    groups = bench.scratch / "scored.parquet"
    import_module("pyarrow.parquet").write_table(table, groups, GROUP_ROWS, compression="snappy")

    for form, source in ("JSON Lines", lines), ("Parquet", groups):
        whole = bench.lmprep(form, source)
        contenders = [whole]
        for condition in "score >= 9", "place >= 9":
            contenders.append(Contender(f"{form}, {condition}", [*whole.command, "--where", condition]))
        run_in_turns(contenders, bench.scratch, bench.options.runs)
        print_table(contenders)


CASES = {case.__name__: case for case in (parquet, forms, where, large_group, strings)}


def main() -> None:
    parser = new_parser(__doc__, turns=15)
    parser.add_argument("corpus", type=absolute_path, help="JSON Lines with the key text")
    parser.add_argument("tokenizer", type=absolute_path, help="GPT-2's tokenizer.json")
    parser.add_argument(
        "--cases", nargs="+", choices=list(CASES), default=list(CASES), help="strings imports lmprep"
    )
    parser.add_argument("--workers", type=int, default=2, help="lmprep's (default: 2)")
    options = parser.parse_args()
    print(f"{options.corpus.name}; {describe_hardware()}\n")
    with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
        bench = Bench(options, Path(folder).absolute())
        for case in options.cases:
            CASES[case](bench)


if __name__ == "__main__":
    main()
