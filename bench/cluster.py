#!/usr/bin/env python3
"""Measures what a sharded job's tasks cost as its files and shards grow, and what its single tasks do."""

import gzip
import re
import tempfile
from pathlib import Path

from timing import Command, Usage, absolute_path, measure, new_parser

parser = new_parser(__doc__)
parser.add_argument("text", type=absolute_path, help="a corpus of some hundred MB")
parser.add_argument("--only", nargs="+", choices=["files", "shards", "select", "stages"])
options = parser.parse_args()

STAGES = ["count", "match", "sum", "reduce", "encode", "join", "finish"]
TASKS_TIMED = 10


def stage(name: str, shards: int, job: list[str], *flags: str) -> Command:
    return [options.lmprep, "cluster", f"--shards={shards}", f"--stage={name}", *flags, *job]


def median_task_ms(name: str, shards: int, job: list[str], folder: Path) -> float:
    """Each is a process of its own, as on a cluster. The first of all also plans the job, and is left out."""
    runs = [measure(stage(name, shards, job, f"--shard={n}"), folder) for n in range(TASKS_TIMED + 1)]
    return 1000 * sorted(run.cpu for run in runs[1:])[TASKS_TIMED // 2]


def time_tasks_by_files(scratch: Path) -> None:
    """With ten files in each shard, so that only the fixed cost can grow."""
    content = gzip.compress(b"a few words\n")
    for files in (1_000, 100_000):
        folder = scratch / str(files)
        (folder / "text").mkdir(parents=True)
        for number in range(files):
            (folder / f"text/{number:06}.gz").write_bytes(content)
        job = ["preprocess", "--only-source", "--trainpref=text/*.gz", "--destdir=out"]
        print(
            f"count with {files:,} files: {median_task_ms('count', files // 10, job, folder):.1f} ms of CPU"
        )


def time_pair_by_shards(scratch: Path) -> None:
    """With ten lines in each shard."""
    for shards in (100, 10_000):
        folder = scratch / str(shards)
        folder.mkdir()
        for language in ("de", "en"):
            lines = (f"{language}{n % 500:03} word\n" for n in range(10 * shards))
            (folder / f"train.{language}").write_text("".join(lines))
        job = ["preprocess", "-s", "de", "-t", "en", "--trainpref=train", "--destdir=out"]
        for name in ("count", "match", "sum", "reduce"):
            measure(stage(name, shards, job), folder)
        milliseconds = median_task_ms("encode", shards, job, folder)
        print(f"a pair's encode at {shards:,} shards: {milliseconds:.1f} ms of CPU")


def time_select_by_shards(scratch: Path) -> None:
    """The input has as many shards as the job, each with about ten rows."""
    for shards in (100, 10_000):
        folder = scratch / str(shards)
        folder.mkdir()
        rows = (f"{n % 97} {n % 89} {n % 83} {n % 79} {n % 73}\n" for n in range(10 * shards))
        (folder / "text").write_text("".join(rows))
        measure([options.lmprep, "--only-source", "--trainpref=text", "--destdir=whole"], folder)
        measure([options.lmprep, "select", "whole/train", "--shard-tokens=60", "--output=in/train"], folder)
        job = ["select", "in/train", "--dedup=near", "--shuffle", "--output=out/train"]
        for name in ("count", "sum", "reduce", "deal", "encode"):
            if name != "reduce":
                milliseconds = median_task_ms(name, shards, job, folder)
                print(f"select's {name} at {shards:,} shards: {milliseconds:.1f} ms of CPU", flush=True)
            if name != "encode":
                measure(stage(name, shards, job), folder)


def bytes_moved(usage: Usage) -> int:
    return sum(map(int, re.findall(r"^[rw]char: (\d+)", usage.output, re.MULTILINE)))


def measure_stages(scratch: Path) -> None:
    job = ["preprocess", "--only-source", f"--trainpref={options.text}", "--destdir=out"]
    # The kernel adds a child's reads and writes to its parent's.
    counting = ["sh", "-c", '"$@" && cat /proc/$$/io', "sh"]
    for keeping in ([], ["--keep-shards"]):
        folder = scratch / str(len(keeping))
        folder.mkdir()
        usages = {name: measure([*counting, *stage(name, 100, job, *keeping)], folder) for name in STAGES}
        dataset_bytes = sum(path.stat().st_size for path in (folder / "out").glob("train*"))
        print(f"\n100 shards, {'kept' if keeping else 'joined'}\n")
        print("| Stage | CPU s | Bytes read and written, over the dataset's |\n|---|---|---|")
        for name, usage in usages.items():
            print(f"| {name} | {usage.cpu:.2f} | {bytes_moved(usage) / dataset_bytes:.2%} |")


PARTS = {
    "files": time_tasks_by_files,
    "shards": time_pair_by_shards,
    "select": time_select_by_shards,
    "stages": measure_stages,
}
for part in options.only or PARTS:
    with tempfile.TemporaryDirectory(dir=options.scratch) as temporary:
        PARTS[part](Path(temporary))
