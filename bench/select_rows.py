#!/usr/bin/env python3
"""Times select against cp, tokenize and rensa, and measures its memory at ten times the size."""

import json
import re
import shlex
import tempfile
from pathlib import Path

from timing import Command, Contender, Peer, absolute_path, new_parser, print_table, run_in_turns


def time_steps(
    lmprep: Path, tokenize: list[str | Path], data: Path, tests: Path, scratch: Path, runs: int
) -> None:
    def select(flags: str, *more: Path) -> Contender:
        return Contender(
            f"select {flags}", [lmprep, "select", data, "--output=x", "--workers=2", *flags.split(), *more]
        )

    copies = [Contender("cp", ["cp", f"{data}.bin", "x.bin"]), select(""), select("--dedup exact --shuffle")]
    words = [Contender("tokenize", tokenize), select("--dedup near"), select("--exclude", tests)]
    for contenders in copies, words:
        run_in_turns(contenders, scratch, runs)
        print_table(contenders)


def time_metadata(
    lmprep: Path, tokenize: list[str | Path], documents: Path, scratch: Path, runs: int
) -> None:
    """Each record gets a URL and a score, which one of each two jobs keeps."""
    scored = scratch / "scored.jsonl"
    with documents.open("rb") as lines, scored.open("w", encoding="utf-8") as file:
        for row, line in enumerate(lines):
            keys = {"url": f"https://example.org/pages/{row}/index.html", "score": row * 7919 % 5000 / 1000}
            file.write(json.dumps(json.loads(line) | keys, ensure_ascii=False) + "\n")
    plain = [scored if word == documents else word for word in tokenize]
    tokenizing = [Contender("tokenize", plain), Contender("--keep", [*plain, "--keep", "url", "score"])]
    run_in_turns(tokenizing, scratch / "kept", runs)
    print_table(tokenizing)
    shuffle: Command = [lmprep, "select", "--shuffle", "--output=x", "--workers=2"]
    shuffling = [
        Contender(name, [*shuffle, scratch / f"kept/{number}/x_text_document"])
        for number, name in enumerate(["select --shuffle", "with metadata"])
    ]
    run_in_turns(shuffling, scratch, runs)
    print_table(shuffling)


def measure_ten_times(lmprep: Path, data: Path, scratch: Path) -> None:
    """The data is named ten times. Without a step that drops rows, all ten copies are written."""
    counted: list[str | Path] = ["sh", "-c", '"$@" && cat /proc/$$/io', "sh", lmprep, "select", *[data] * 10]
    print("| Flags, with --memory 256M | Wall s | CPU s | Peak MiB | Mean read KiB | Mean write KiB |")
    print("|---" * 6 + "|")
    for flags in ["--shuffle", "--dedup exact --shuffle", "--dedup near --shuffle"]:
        job = Contender(flags, [*counted, "--output=x", "--workers=2", "--memory=256M", *flags.split()])
        job.run(scratch / "ten")
        io = {
            name: int(value)
            for name, value in re.findall(r"^(\w+): (\d+)$", job.runs[0].output, re.MULTILINE)
        }
        sizes = f"{io['rchar'] / io['syscr'] / 1024:.0f} | {io['wchar'] / io['syscw'] / 1024:.0f}"
        print(f"| {flags} | {job.wall:.2f} | {job.cpu:.2f} | {job.peak_mib:.0f} | {sizes} |", flush=True)


def compare_with_rensa(lmprep: Path, tokenize: Command, documents: Path, scratch: Path, runs: int) -> None:
    """From the text to the choice of rows, so lmprep's time includes tokenizing."""
    select = shlex.join(
        [str(lmprep), "select", "x_text_document", "--dedup=near", "--dry-run", "--workers=2"]
    )
    both = f"{shlex.join(map(str, tokenize))} && {select}"
    ours = Contender("tokenize, then select --dedup near", ["sh", "-c", both])
    runs_of_words, single_words = Peer("rensa", documents, "5"), Peer("rensa", documents, "1")
    single_words.name += ", on single words"
    run_in_turns([ours, runs_of_words, single_words], scratch, runs)
    print_table([ours, runs_of_words, single_words])
    print(f"{ours.runs[-1].output}rensa flags {runs_of_words.count} rows.")


def main() -> None:
    parser = new_parser(__doc__, turns=15)
    parser.add_argument("documents", type=absolute_path, help="JSON Lines")
    parser.add_argument("tokenizer", type=absolute_path)
    parser.add_argument("tests", type=absolute_path, help="real text, to exclude")
    parser.add_argument("--rensa", action="store_true", help="also race it, from JSON Lines to the result")
    parser.add_argument("--ten-times", action="store_true", help="needs 21 times the ids' size on disk")
    arguments = parser.parse_args()
    lmprep = arguments.lmprep
    tokenize: list[str | Path] = [
        lmprep,
        "tokenize",
        "--input",
        arguments.documents,
        "--tokenizer-model",
        arguments.tokenizer,
    ]
    tokenize += ["--append-eod", "--output-prefix=x", "--workers=2"]
    with tempfile.TemporaryDirectory(dir=arguments.scratch) as name:
        scratch = Path(name)
        Contender("tokenize", tokenize).run(scratch / "data")
        data = scratch / "data/x_text_document"
        time_steps(lmprep, tokenize, data, arguments.tests, scratch, arguments.runs)
        time_metadata(lmprep, tokenize, arguments.documents, scratch, arguments.runs)
        if arguments.ten_times:
            measure_ten_times(lmprep, data, scratch)
        if arguments.rensa:
            compare_with_rensa(lmprep, tokenize, arguments.documents, scratch, arguments.runs)


if __name__ == "__main__":
    main()
