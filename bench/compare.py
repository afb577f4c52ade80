#!/usr/bin/env python3
"""Times the whole lmprep process beside its peers, in one run, on one corpus."""

import argparse
import filecmp
import json
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass, field
from pathlib import Path
from time import perf_counter

from chart import draw_chart


@dataclass
class Contender:
    name: str
    command: list[str]
    runs: int
    seconds: list[float] = field(default_factory=list)
    peak_mib: float = 0  # of the largest process, where a command starts several

    def run(self, output: Path) -> None:
        shutil.rmtree(output, ignore_errors=True)
        output.mkdir()
        # A child's peak starts at its parent's size, so a small program does the measuring.
        usage = output.with_suffix(".kib")
        command = ["time", "-f", "%M", "-o", str(usage), *self.command]
        start = perf_counter()
        done = subprocess.run(command, cwd=output, capture_output=True, env=os.environ | {"LC_ALL": "C"})
        self.seconds.append(perf_counter() - start)
        if done.returncode:
            sys.exit(f"{self.name} failed:\n{done.stderr.decode(errors='replace')}")
        self.peak_mib = max(self.peak_mib, int(usage.read_text()) / 1024)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "corpus", nargs="?", type=Path, help="a text, or a folder of wiki.*.tokens (default: synthetic)"
    )
    parser.add_argument(
        "--lmprep", type=Path, default=Path(__file__).parent.parent / "build/release/bin/lmprep"
    )
    parser.add_argument(
        "--fairseq", default=shutil.which("fairseq-preprocess"), help="its path; it runs once"
    )
    parser.add_argument("--workers", type=int, default=48, help="for both tools (default: 48)")
    parser.add_argument("--runs", type=int, default=9, help="of the quick commands (default: 9)")
    parser.add_argument("--megabytes", type=int, default=256, help="of the synthetic corpus (default: 256)")
    parser.add_argument("--scratch", type=Path, help="where outputs go (default: the temporary folder)")
    parser.add_argument("--label", help="the corpus's name in the results")
    parser.add_argument("--json", type=Path, help="write the results here")
    parser.add_argument("--chart", type=Path, help="draw them here, as SVG")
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
        Contender("lmprep", [str(options.lmprep.absolute()), *flags], options.runs),
        Contender("cp", ["cp", "--reflink=never", str(splits["train"]), "copy"], options.runs),
        Contender("wc -w", ["wc", "-w", str(splits["train"])], options.runs),
    ]
    if options.fairseq:
        fairseq = os.path.abspath(shutil.which(options.fairseq) or options.fairseq)
        return [*contenders, Contender("fairseq-preprocess", [fairseq, *flags], 1)]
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


def format_table(contenders: list[Contender]) -> str:
    ours = contenders[0].seconds
    lines = [
        "| command | runs | best s | median s | best / lmprep's | median / lmprep's | peak MiB |",
        "|---" * 7 + "|",
    ]
    for c in contenders:
        best, median = min(c.seconds), statistics.median(c.seconds)
        ratios = f"{best / min(ours):.2f} | {median / statistics.median(ours):.2f}"
        lines.append(f"| {c.name} | {c.runs} | {best:.3f} | {median:.3f} | {ratios} | {c.peak_mib:.0f} |")
    return "\n".join(lines)


def main() -> None:
    options = parse_arguments()
    with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
        scratch = Path(folder).absolute()
        splits = find_splits(options, scratch)
        size = sum(path.stat().st_size for path in splits.values())
        contenders = list_contenders(options, splits)
        Contender("warm-up", contenders[0].command, 1).run(scratch / "0")
        # In turns, so that a noisy minute falls on all alike.
        for turn in range(options.runs):
            for number, contender in enumerate(contenders):
                if turn >= options.runs - contender.runs:
                    contender.run(scratch / str(number))
        if options.fairseq:
            check_equal(scratch / "0", scratch / str(len(contenders) - 1))

    corpus = f"{options.label or options.corpus or 'synthetic text'}, {size / 1e6:.0f} MB"
    hardware = describe_hardware()
    print(f"{corpus}; {hardware}\n\n{format_table(contenders)}")
    if options.fairseq:
        print("\nlmprep's bytes equal fairseq's.")
    if options.json:
        results = [
            {key: value for key, value in asdict(c).items() if key != "command"}
            | {"best": min(c.seconds), "median": statistics.median(c.seconds)}
            | {"best_over_lmprep": min(c.seconds) / min(contenders[0].seconds)}
            for c in contenders
        ]
        report = {
            "corpus": corpus,
            "hardware": hardware,
            "bytes_checked": bool(options.fairseq),
            "results": results,
        }
        options.json.write_text(json.dumps(report, indent=2) + "\n")
    if options.chart:
        options.chart.write_text(draw_chart({c.name: min(c.seconds) for c in contenders}, corpus, hardware))


if __name__ == "__main__":
    main()
