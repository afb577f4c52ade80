#!/usr/bin/env python3
"""Times the whole process of lmprep tokenize with each tokenizer: against GPT-2, and against a peer.

The peer is the fastest that loads the tokenizer, and only its reading and encoding count. Install the peers
from requirements.txt.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from subprocess import run

from timing import Command, Contender, Peer, absolute_path, new_parser, paired_ratio, run_in_turns

PEERS = ["gigatoken", "nanotoken", "tokenizers"]  # the fastest first
LONG_DOCUMENT_BYTES = 20_000_000
# Prints the microseconds that one call takes, for each library in turn.
SHORT_STRING = """
import sys, timeit, lmprep, tokenizers
encoders = lmprep.Tokenizer(sys.argv[1]).encode, tokenizers.Tokenizer.from_file(sys.argv[1]).encode
for encode in encoders:
    print(min(timeit.repeat(lambda: encode("Hello, world! How are you?"), number=2000, repeat=5)) * 500)
"""


def parse_arguments() -> argparse.Namespace:
    parser = new_parser(__doc__, turns=15)
    parser.add_argument("corpus", type=absolute_path, help="JSON Lines; Parquet too for gigatoken's race")
    parser.add_argument("tokenizers", type=absolute_path, nargs="+", help="their files, GPT-2's first")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS, help="default: all")
    parser.add_argument("--sizes", action="store_true", help="time one long document and loading instead")
    parser.add_argument(
        "--short", action="store_true", help="time Python's encode() of a short string instead"
    )
    return parser.parse_args()


def write_start(corpus: Path, start: Path, size: int) -> Path:
    with open(corpus, "rb") as lines:
        start.write_bytes(b"".join(lines.readlines(size)))
    return start


def write_word(scratch: Path) -> Path:
    (scratch / "word.jsonl").write_text('{"text": "word"}\n')
    return scratch / "word.jsonl"


def lmprep_with(options: argparse.Namespace, tokenizer: Path, corpus: Path) -> Contender:
    flags: Command = [
        "--input",
        corpus,
        "--tokenizer-model",
        tokenizer,
        "--output-prefix",
        "p",
        "--workers",
        "2",
    ]
    unframed = "--tokenizer-hf-no-include-special-tokens"
    return Contender("lmprep", [options.lmprep, "tokenize", *flags, unframed])


def print_row(tokenizer: Path, cells: Iterable[str]) -> None:
    print(f"| {tokenizer.parent.name}/{tokenizer.name} | {' | '.join(cells)} |", flush=True)


def print_heading(*titles: str) -> None:
    print(f"| Tokenizer | {' | '.join(titles)} |\n" + "|---" * (len(titles) + 1) + "|")


def find_peer(options: argparse.Namespace, tokenizer: Path, scratch: Path) -> Peer | None:
    word = write_word(scratch)
    for name in options.peers:
        trial = run(Peer(name, word, tokenizer).command, cwd=scratch, capture_output=True, check=False)
        if b"ModuleNotFoundError" in trial.stderr:  # or a weaker peer would take its place
            sys.exit(trial.stderr.decode())
        if trial.returncode == 0:
            return Peer(name, options.corpus, tokenizer)
    return None


def race_with_peer(options: argparse.Namespace, tokenizer: Path, scratch: Path) -> list[str]:
    """The peer's name, and its wall and CPU time over lmprep's."""
    peer = find_peer(options, tokenizer, scratch)
    if not peer:
        return ["none", "", ""]
    ours = lmprep_with(options, tokenizer, options.corpus)
    run_in_turns([ours, peer], scratch, options.runs)
    width = {8: 2, 4: 4}[(scratch / "0/p_text_document.idx").read_bytes()[17]]
    surplus = peer.count - (scratch / "0/p_text_document.bin").stat().st_size // width
    name = f"{peer.name} ({surplus:+} ids)" if surplus else peer.name
    return [name, f"{paired_ratio(peer, ours):.2f}", f"{paired_ratio(peer, ours, lambda run: run.cpu):.2f}"]


def compare_speeds(options: argparse.Namespace, scratch: Path) -> None:
    contenders = [lmprep_with(options, tokenizer, options.corpus) for tokenizer in options.tokenizers]
    run_in_turns(contenders, scratch, options.runs)
    print_heading("MB/s of the file", "Over GPT-2", "Peer", "Over the peer", "The same by CPU time")
    for tokenizer, ours in zip(options.tokenizers, contenders, strict=True):
        speed = options.corpus.stat().st_size / 1e6 / ours.wall
        race = race_with_peer(options, tokenizer, scratch)
        print_row(tokenizer, [f"{speed:.0f}", f"{paired_ratio(contenders[0], ours):.2f}", *race])


def compare_sizes(options: argparse.Namespace, scratch: Path) -> None:
    small = write_start(options.corpus, scratch / "small.jsonl", LONG_DOCUMENT_BYTES)
    text = "".join(json.loads(line)["text"] for line in small.read_bytes().splitlines())
    long, word = scratch / "long.jsonl", write_word(scratch)
    long.write_text(json.dumps({"text": text}, ensure_ascii=False) + "\n")
    print_heading("One document of 20 MB, over small ones", "Its peak MiB", "Seconds for one word")
    for tokenizer in options.tokenizers:
        many, one, least = (lmprep_with(options, tokenizer, corpus) for corpus in (small, long, word))
        run_in_turns([many, one, least], scratch, options.runs)
        print_row(tokenizer, [f"{paired_ratio(one, many):.1f}", f"{one.peak_mib:.0f}", f"{least.wall:.3f}"])


def compare_short_strings(options: argparse.Namespace) -> None:
    print_heading("lmprep, microseconds", "tokenizers")
    for tokenizer in options.tokenizers:
        done = run([sys.executable, "-c", SHORT_STRING, tokenizer], capture_output=True, check=True)
        print_row(tokenizer, [f"{float(figure):.1f}" for figure in done.stdout.split()])


def main() -> None:
    options = parse_arguments()
    if options.short:
        return compare_short_strings(options)
    with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
        (compare_sizes if options.sizes else compare_speeds)(options, Path(folder).absolute())


if __name__ == "__main__":
    main()
