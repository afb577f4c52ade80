#!/usr/bin/env python3
"""Times one node's jobs beside another build of lmprep, and measures what would limit them on many cores."""

import re
import statistics
import subprocess
import tempfile
from pathlib import Path

from timing import Command, Contender, absolute_path, new_parser, print_table, run_in_turns

parser = new_parser(__doc__, turns=15)
parser.add_argument("other", type=absolute_path, help="the lmprep to compare with")
parser.add_argument("corpus", type=absolute_path, help="a folder of wiki.*.tokens")
parser.add_argument("--documents", type=absolute_path, help="JSON Lines, for tokenize")
parser.add_argument("--tokenizer-model", type=absolute_path)
parser.add_argument("--only", nargs="+", choices=["main", "tokenize", "serial", "dictionary"])
options = parser.parse_args()


def preprocess(lmprep: Path, text: Path, *flags: str | Path, workers: int = 2) -> Command:
    return [lmprep, "--only-source", "--trainpref", text, "--destdir=.", f"--workers={workers}", *flags]


def compare(contenders: list[Contender], scratch: Path) -> None:
    run_in_turns(contenders, scratch, options.runs)
    print_table(contenders)


def build_dictionary(text: Path, scratch: Path) -> Path:
    Contender("dictionary", preprocess(options.lmprep, text, "--dict-only")).run(scratch / "dictionary")
    return scratch / "dictionary/dict.txt"


def time_main_job(scratch: Path) -> None:
    train = options.corpus / "wiki.train.tokens"
    splits = [f"--{split}pref={options.corpus}/wiki.{split}.tokens" for split in ("valid", "test")]
    contenders = [
        Contender("preprocess", preprocess(options.lmprep, train, *splits)),
        Contender("the other build", preprocess(options.other, train, *splits)),
        Contender("--memory 128M", preprocess(options.lmprep, train, *splits, "--memory=128M")),
    ]
    compare(contenders, scratch)


def time_tokenize(scratch: Path) -> None:
    if not options.documents or not options.tokenizer_model:
        print("tokenize is skipped; pass --documents and --tokenizer-model\n")
        return
    job = ["tokenize", f"--input={options.documents}", f"--tokenizer-model={options.tokenizer_model}"]
    job += ["--append-eod", "--output-prefix=out"]
    contenders = [
        Contender("tokenize", [options.lmprep, *job, "--workers=2"]),
        Contender("the other build", [options.other, *job, "--workers=2"]),
        Contender("48 workers", [options.lmprep, *job, "--workers=48", "--oversubscribe"]),
    ]
    compare(contenders, scratch)


def measure_serial_share(scratch: Path) -> None:
    train = options.corpus / "wiki.train.tokens"
    flags: Command = ["--srcdict", build_dictionary(train, scratch), "--timings"]
    builds = [
        Contender("--srcdict, one worker", preprocess(options.lmprep, train, *flags, workers=1), most_runs=5),
        Contender("the other build", preprocess(options.other, train, *flags, workers=1), most_runs=5),
    ]
    run_in_turns(builds, scratch, options.runs)
    for build in builds:
        shares = [float(re.findall(r"serial.*?([\d.]+) ?%", run.output)[0]) for run in build.runs]
        print(f"{build.name}: {statistics.median(shares):.2f}% of the time is serial")
    print()


def time_large_dictionary(scratch: Path) -> None:
    text = scratch / "distinct.txt"
    with text.open("w") as file:
        subprocess.run(["seq", "-f", "w%.0f", "10000000"], stdout=file, check=True)
    supplied: Command = ["--srcdict", build_dictionary(text, scratch)]
    contenders = [
        Contender("building 10 million words", preprocess(options.lmprep, text), most_runs=5),
        Contender("--srcdict with them", preprocess(options.lmprep, text, *supplied), most_runs=5),
    ]
    compare(contenders, scratch)


PARTS = {
    "main": time_main_job,
    "tokenize": time_tokenize,
    "serial": measure_serial_share,
    "dictionary": time_large_dictionary,
}
for part in options.only or PARTS:
    with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
        PARTS[part](Path(folder))
