#!/usr/bin/env python3
"""Times the whole lmprep process beside its peers, in one run, on one corpus."""

import argparse
import filecmp
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import Contender, new_parser, paired_ratio, print_table, run_in_turns


def parse_arguments() -> argparse.Namespace:
    parser = new_parser(__doc__)
    parser.add_argument(
        "corpus", nargs="?", type=Path, help="a text, or a folder of wiki.*.tokens (default: synthetic)"
    )
    parser.add_argument(
        "--fairseq", default=shutil.which("fairseq-preprocess"), help="its path; it runs once"
    )
    parser.add_argument("--workers", type=int, default=48, help="for both tools (default: 48)")
    parser.add_argument("--megabytes", type=int, default=256, help="of the synthetic corpus (default: 256)")
    parser.add_argument("--label", help="the corpus's name in the results")
    parser.add_argument("--json", type=Path, help="write the results here")
    return parser.parse_args()


def find_splits(options: argparse.Namespace, scratch: Path) -> dict[str, Path]:
    if options.corpus is None:
        text = scratch / "synthetic.txt"
        subprocess.run(
            [options.lmprep, "bench", "--write-corpus", text, f"--megabytes={options.megabytes}"], check=True
        )
        return {"train": text}
    corpus: Path = options.corpus.absolute()
    if not corpus.is_dir():
        return {"train": corpus}
    paths = {split: corpus / f"wiki.{split}.tokens" for split in ("train", "valid", "test")}
    return {split: path for split, path in paths.items() if split == "train" or path.exists()}


def list_contenders(options: argparse.Namespace, splits: dict[str, Path]) -> list[Contender]:
    flags = ["--only-source", "--destdir", ".", "--workers", str(options.workers)]
    for split, path in splits.items():
        flags += [f"--{split}pref", str(path)]
    contenders = [
        Contender("lmprep", [options.lmprep, *flags]),
        Contender("cp", ["cp", "--reflink=never", splits["train"], "copy"]),
        Contender("wc -w", ["env", "LC_ALL=C", "wc", "-w", splits["train"]]),
    ]
    if options.fairseq:
        fairseq = os.path.abspath(shutil.which(options.fairseq) or options.fairseq)
        return [*contenders, Contender("fairseq-preprocess", [fairseq, *flags], most_runs=1)]
    print("fairseq-preprocess was not found, and is skipped; pass --fairseq", file=sys.stderr)
    return contenders


def check_equal(ours: Path, theirs: Path) -> None:
    names = {p.name for folder in (ours, theirs) for p in folder.iterdir()} - {".lmprep", "preprocess.log"}
    _, different, missing = filecmp.cmpfiles(ours, theirs, sorted(names), shallow=False)
    if different or missing:
        sys.exit(f"lmprep and fairseq wrote different files: {different + missing}")


def describe_hardware() -> str:
    models = [
        line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name")
    ]
    model = models[0].partition(": ")[2] if models else platform.machine()
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return f"{len(os.sched_getaffinity(0))} CPUs of {model}, {memory:.0f} GiB"


def as_result(contender: Contender, ours: Contender) -> dict[str, object]:
    seconds = [run.wall for run in contender.runs]
    return {
        "name": contender.name,
        "runs": len(seconds),
        "seconds": seconds,
        "peak_mib": contender.peak_mib,
        "best": min(seconds),
        "median": contender.wall,
        "best_over_lmprep": min(seconds) / min(run.wall for run in ours.runs),
        "paired_over_lmprep": paired_ratio(contender, ours),
    }


def main() -> None:
    options = parse_arguments()
    with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
        scratch = Path(folder).absolute()
        splits = find_splits(options, scratch)
        size = sum(path.stat().st_size for path in splits.values())
        contenders = list_contenders(options, splits)
        run_in_turns(contenders, scratch, options.runs)
        if options.fairseq:
            check_equal(scratch / "0", scratch / str(len(contenders) - 1))

    corpus = f"{options.label or options.corpus or 'synthetic text'}, {size / 1e6:.0f} MB"
    hardware = describe_hardware()
    print(f"{corpus}; {hardware}\n")
    print_table(contenders)
    if options.fairseq:
        print("lmprep's bytes equal fairseq's.")
    if options.json:
        report = {
            "corpus": corpus,
            "hardware": hardware,
            "bytes_checked": bool(options.fairseq),
            "results": [as_result(contender, contenders[0]) for contender in contenders],
        }
        options.json.write_text(json.dumps(report, indent=2) + "\n")


if __name__ == "__main__":
    main()
