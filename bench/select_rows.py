#!/usr/bin/env python3
"""Times select against cp, tokenize and datatrove, and measures its memory at ten times the size."""

import json
import random
import re
import tempfile
from pathlib import Path

from timing import Contender, absolute_path, measure, new_parser, print_table, run_in_turns


def time_steps(
    lmprep: Path, tokenize: list[str | Path], data: Path, tests: Path, scratch: Path, runs: int
) -> float:
    """Returns the CPU time of --dedup near."""

    def select(flags: str, *more: Path) -> Contender:
        return Contender(
            f"select {flags}", [lmprep, "select", data, "--output=x", "--workers=2", *flags.split(), *more]
        )

    copies = [Contender("cp", ["cp", f"{data}.bin", "x.bin"]), select(""), select("--dedup exact --shuffle")]
    words = [Contender("tokenize", tokenize), select("--dedup near"), select("--exclude", tests)]
    for contenders in copies, words:
        run_in_turns(contenders, scratch, runs)
        print_table(contenders)
    return words[1].cpu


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


def with_near_copies(text: str) -> list[str]:
    """The text in pieces of about 4 KB, and then each again with some share of its words replaced."""
    draw = random.Random(0)
    words = text.split()
    pieces = [words[start : start + 800] for start in range(0, len(words) - 800, 800)]
    copies = [
        [draw.choice(words) if draw.random() < share else word for word in piece]
        for number, piece in enumerate(pieces)
        for share in [[0.003, 0.02, 0.04, 0.15][number % 4]]
    ]
    return [" ".join(piece) for piece in pieces + copies]


def compare_with_datatrove(lmprep: Path, model: Path, python: Path, real_text: Path, scratch: Path) -> float:
    """Returns datatrove's CPU seconds for a byte."""
    texts = with_near_copies(real_text.read_text())
    folder = scratch / "peer"
    (folder / "in").mkdir(parents=True)
    records = [json.dumps({"id": str(number), "text": text}) + "\n" for number, text in enumerate(texts)]
    (folder / "in/docs.jsonl").write_text("".join(records))
    script = Path(__file__).absolute().with_name("datatrove_minhash.py")
    peer = json.loads(measure([python, script, "in"], folder).output.splitlines()[0])
    measure(
        [lmprep, "tokenize", "--input=in/docs.jsonl", "--tokenizer-model", model, "--output-prefix=x"], folder
    )
    measure([lmprep, "select", "x_text_document", "--dedup=near", "--dry-run", "--dropped=dropped"], folder)
    own = [json.loads(line)["row"] for line in (folder / "dropped").read_text().splitlines()]

    pairs = len(texts) // 2
    print(f"\nOf about {pairs // 4} copies each with 0.3%, 2%, 4% and 15% of the words replaced:")
    for name, rows in [("lmprep", own), ("datatrove", peer["dropped"])]:
        print(f"{name} finds", [sum(row % pairs % 4 == kind for row in rows) for kind in range(4)])
    seconds: float = peer["cpu_seconds"]
    return seconds / sum(map(len, records))


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("documents", type=absolute_path, help="JSON Lines")
    parser.add_argument("tokenizer", type=absolute_path)
    parser.add_argument("tests", type=absolute_path, help="real text, to exclude and to plant copies of")
    parser.add_argument("--datatrove", type=absolute_path, help="a Python with datatrove, spacy and xxhash<4")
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
        near = time_steps(lmprep, tokenize, data, arguments.tests, scratch, arguments.runs)
        if arguments.ten_times:
            measure_ten_times(lmprep, data, scratch)
        if arguments.datatrove:
            each = compare_with_datatrove(
                lmprep, arguments.tokenizer, arguments.datatrove, arguments.tests, scratch
            )
            ratio = each * arguments.documents.stat().st_size / near
            print(
                f"datatrove takes {each * 1e6:.2f} s of CPU a MB: projected, {ratio:.0f} times --dedup near"
            )


if __name__ == "__main__":
    main()
