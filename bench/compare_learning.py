#!/usr/bin/env python3
"""Times lmprep learn-bpe beside its peers, and preprocess with codes beside plain preprocess."""

import argparse
import filecmp
import random
import string
import tempfile
from pathlib import Path

from timing import Contender, Peer, absolute_path, new_parser, print_table, run_in_turns

MERGES = "32000"


def parse_arguments() -> argparse.Namespace:
    parser = new_parser(__doc__, turns=15)
    parser.add_argument("text", type=absolute_path, help="a text with a document a line")
    parser.add_argument("--megabytes", type=int, help="take only the text's start")
    parser.add_argument(
        "--new-words", type=float, default=0, help="the share of the words that get two random letters more"
    )
    parser.add_argument("--gigabpe", action="store_true", help="also time it")
    parser.add_argument("--subword-nmt", action="store_true", help="also run it once, and compare the codes")
    parser.add_argument("--tokenizer", type=absolute_path, help="also time tokenize with this")
    parser.add_argument("--preprocess", action="store_true", help="also time it, with and without codes")
    return parser.parse_args()


def prepare_text(options: argparse.Namespace, scratch: Path) -> Path:
    if not options.megabytes and not options.new_words:
        return Path(options.text)
    pick = random.Random(1)

    def varied(word: str) -> str:
        is_new = word.isalpha() and pick.random() < options.new_words
        return word + "".join(pick.choices(string.ascii_lowercase, k=2)) if is_new else word

    with open(options.text, encoding="utf-8") as text, open(scratch / "text", "w", encoding="utf-8") as out:
        for line in text.readlines((options.megabytes or 0) * 10**6):
            out.write(" ".join(map(varied, line.split(" "))) if options.new_words else line)
    return scratch / "text"


def list_contenders(options: argparse.Namespace, text: Path, scratch: Path) -> list[Contender]:
    def lmprep(name: str, *words: object) -> Contender:
        return Contender(name, list(map(str, [options.lmprep, *words, "--workers=2"])))

    documents = ["--input", text, "--input-format", "lines"]
    learn = ["learn-bpe", *documents, "--merges", MERGES, "--output", "model"]
    contenders = [lmprep("byte-level", *learn), lmprep("codes", *learn, "--type", "codes")]
    if options.tokenizer:
        model = ["--tokenizer-model", options.tokenizer]
        contenders.append(lmprep("tokenize", "tokenize", *documents, *model, "--output-prefix", "p"))
    if options.preprocess:
        plain = ["preprocess", "--only-source", "--trainpref", text]
        contenders.append(lmprep("preprocess", *plain))
        contenders.append(lmprep("preprocess --subword", *plain, "--subword", scratch / "1/model"))
    if options.gigabpe:
        contenders.append(Peer("gigabpe", text, MERGES))
    if options.subword_nmt:
        contenders.append(Peer("subword_nmt", text, MERGES, most_runs=1))
    return contenders


def main() -> None:
    options = parse_arguments()
    with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
        scratch = Path(folder).absolute()
        contenders = list_contenders(options, prepare_text(options, scratch), scratch)
        run_in_turns(contenders, scratch, options.runs)
        if options.subword_nmt:
            theirs = scratch / str(len(contenders) - 1) / "model"
            print(
                "The codes are", "equal" if filecmp.cmp(scratch / "1/model", theirs, False) else "DIFFERENT"
            )
    print("byte-level:", contenders[0].runs[-1].output)
    print_table(contenders)
    if options.preprocess:
        print_table([contender for contender in contenders if contender.name.startswith("preprocess")])


if __name__ == "__main__":
    main()
