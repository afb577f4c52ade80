#!/usr/bin/env python3
"""Times every command and Python call on the same text, and prints them slowest first.

It takes the English and the Chinese of build_corpus.py, each whole and as a small part. Run it with a Python
that has lmprep, pyarrow and Jinja2. A command's time is that of its process, and a call's is its own.
"""

import argparse
import csv
import gzip
import json
import re
import shlex
import shutil
import statistics
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import lmprep
from chats import UNMARKED, timed
from timing import absolute_path, measure, new_parser

SMALL_BYTES = 500_000
YARDSTICK = "tokenize"
TOKENIZE = "tokenize --tokenizer-model {gpt2} --append-eod --output-prefix out/x --input"
PREPROCESS = "preprocess --only-source --trainpref lines.txt --destdir out"
SELECT = "select documents/x --output out/x"

# Each of these keeps its result in the folder of its key, for the paths that read it.
DATASETS = {
    "documents": f"{TOKENIZE} docs.jsonl --keep score",
    "lines": f"{TOKENIZE} lines.txt --input-format lines",
    "masked": f"{TOKENIZE} docs.jsonl --prompt-key title --completion-key text",
    "table": f"{TOKENIZE} docs.jsonl --format parquet",
    "words": PREPROCESS,
    "codes": "learn-bpe --input docs.jsonl --type codes --merges 8000 --output out/codes",
}

COMMANDS = {
    YARDSTICK: f"{TOKENIZE} docs.jsonl",
    "tokenize, lines": DATASETS["lines"],
    "tokenize, Parquet": f"{TOKENIZE} docs.parquet",
    "tokenize, CSV": f"{TOKENIZE} docs.csv",
    "tokenize, JSON array": f"{TOKENIZE} docs.json",
    "tokenize, gzip": f"{TOKENIZE} docs.jsonl.gz",
    "tokenize --keep": DATASETS["documents"],
    "tokenize --where": f"{TOKENIZE} docs.jsonl --where 'score > 0'",
    "tokenize --prompt-key": DATASETS["masked"],
    "tokenize --format parquet": DATASETS["table"],
    "preprocess": PREPROCESS,
    "preprocess --segment words": f"{PREPROCESS} --segment words",
    "preprocess --normalize nfkc --lowercase": f"{PREPROCESS} --normalize nfkc --lowercase",
    "preprocess --subword, codes": f"{PREPROCESS} --subword codes/codes",
    "preprocess --subword, GPT-2": f"{PREPROCESS} --subword {{gpt2}}",
    "preprocess --subword, SentencePiece": f"{PREPROCESS} --subword {{sentencepiece}}",
    "learn-bpe": "learn-bpe --input docs.jsonl --merges 8000 --output out/model",
    "learn-bpe --type codes": DATASETS["codes"],
    "select --shuffle": f"{SELECT} --shuffle",
    "select --where": f"{SELECT} --where 'score > 0'",
    "select --dedup exact": f"{SELECT} --dedup exact",
    "select --dedup near": f"{SELECT} --dedup near",
    "select --dedup near, lines": "select lines/x --output out/x --dedup near",
    "select --filter": "select documents/x --dry-run --filter gopher-repetition gopher-quality fineweb",
    "select --exclude, a small test set": f"{SELECT} --exclude test.txt",
    "select --exclude, all of the text": "select documents/x --dry-run --exclude docs.jsonl --json-keys text",
    "select --split-long": f"{SELECT} --split-long 512",
    "select --dropped": f"{SELECT} --where 'score > 8' --dropped out/dropped.jsonl",
    "select --format parquet": f"{SELECT} --format parquet",
    "select, from Parquet": "select table/x --output out/x --format megatron",
    "decode": "decode documents/x",
    "decode --origins": "decode documents/x --origins",
    "decode, masked": "decode masked/x",
    "decode, words": "decode words/train",
    "search": "search documents/x 'the end'",
    "search --regex --ignore-case": r"search documents/x --regex --ignore-case 'the\s+end'",
    "verify": "verify documents/x",
    "inspect": "inspect documents/x",
    "inspect --card": "inspect documents/x --card",
    "merge": "merge documents/x --output out/x",
}


@dataclass(frozen=True)
class Figure:
    speed: float  # over the yardstick's in the same turn
    cores: float


def read_start(corpus: Path, size: int) -> list[str]:
    with corpus.open("rb") as lines:
        return [json.loads(line)["text"] for line in lines.readlines(size)]


def write_records(path: Path, records: Iterable[object]) -> None:
    path.write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), "utf-8")


def write_inputs(texts: list[str], folder: Path) -> None:
    records = [{"title": "A text:", "text": text, "score": n % 10} for n, text in enumerate(texts)]
    write_records(folder / "docs.jsonl", records)
    (folder / "docs.jsonl.gz").write_bytes(gzip.compress((folder / "docs.jsonl").read_bytes(), 6))
    (folder / "docs.json").write_text(json.dumps(records, ensure_ascii=False), "utf-8")
    table = import_module("pyarrow").Table.from_pylist(records)
    import_module("pyarrow.parquet").write_table(table, folder / "docs.parquet", 1000)
    with (folder / "docs.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["text"], *([text] for text in texts)])
    lines = [line + "\n" for text in texts for line in text.splitlines() if line.strip()]
    (folder / "lines.txt").write_text("".join(lines), "utf-8")
    (folder / "test.txt").write_text("".join(lines[:1000]), "utf-8")
    question = {"role": "user", "content": "Write a text."}
    chats = ({"messages": [question, {"role": "assistant", "content": text}]} for text in texts)
    write_records(folder / "chats.jsonl", chats)


def list_calls(
    texts: list[str], options: argparse.Namespace, folder: Path
) -> dict[str, Callable[[], object]]:
    tokenizer, pieces = lmprep.Tokenizer(options.gpt2), lmprep.Tokenizer(options.sentencepiece)
    ids, piece_ids = tokenizer.encode_batch(texts), pieces.encode_batch(texts)
    words = lmprep.Dictionary.load(folder / "words/dict.txt")
    one_liners = [" ".join(text.split()) for text in texts]
    word_ids = [words.encode(text) for text in one_liners]
    name = folder / "documents/x"
    data = lmprep.Dataset(name)
    job: dict[str, Any] = {"output_prefix": folder / "out/x", "workers": 2}

    def write() -> None:
        with lmprep.Writer(folder / "out/train", vocab_size=len(tokenizer)) as writer:
            writer.extend(ids)

    def each(call: Callable[[Any], object], items: Iterable[Any]) -> Callable[[], object]:
        return lambda: all(call(item) is not None for item in items)

    def load(loader: Callable[..., Iterable[object]], **keywords: object) -> Callable[[], object]:
        return lambda: all(loader(name, **keywords))

    rows = {"sequence_length": 2048, "batch_size": 8}
    return {
        "tokenize(texts=)": partial(lmprep.tokenize, texts=texts, tokenizer_model=options.gpt2, **job),
        "tokenize_chats": partial(
            lmprep.tokenize_chats,
            input=folder / "chats.jsonl",
            tokenizer_model=options.chatml,
            chat_template=UNMARKED,
            **job,
        ),
        "Tokenizer.encode": each(tokenizer.encode, texts),
        "Tokenizer.encode_batch": partial(tokenizer.encode_batch, texts),
        "Tokenizer.decode": each(tokenizer.decode, ids),
        "Tokenizer.decode, SentencePiece": each(pieces.decode, piece_ids),
        "Tokenizer.decode_batch": partial(tokenizer.decode_batch, ids),
        "Dictionary.encode": each(words.encode, one_liners),
        "Dictionary.decode": each(words.decode, word_ids),
        "decode()": partial(lmprep.decode, name),
        "search()": partial(lmprep.search, name, "the end"),
        "Dataset[i]": each(data.__getitem__, range(len(data))),
        "Dataset.origin": each(data.origin, range(len(data))),
        "Dataset.metadata": each(data.metadata, range(len(data))),
        "Writer.extend": write,
        "TokenLoader": load(lmprep.TokenLoader, **rows),
        "PackedLoader": load(lmprep.PackedLoader, **rows, overlong="split"),
        "LanguageModelLoader": load(lmprep.LanguageModelLoader),
    }


def time_paths(texts: list[str], options: argparse.Namespace, folder: Path) -> dict[str, Figure]:
    def run(command: str) -> tuple[float, float]:
        words = [word.format(**vars(options)) for word in shlex.split(command)]
        usage = measure(["sh", "-c", 'exec "$@" >/dev/null', "sh", options.lmprep, *words], folder)
        return usage.wall, usage.cpu

    def run_afresh(path: Callable[[], tuple[float, float]]) -> tuple[float, float]:
        shutil.rmtree(folder / "out", ignore_errors=True)
        return path()

    write_inputs(texts, folder)
    for name, command in DATASETS.items():
        run(command.replace("out/", f"{name}/").replace("--destdir out", f"--destdir {name}"))
    paths = {name: partial(run, command) for name, command in COMMANDS.items()}
    paths |= {name: partial(timed, call) for name, call in list_calls(texts, options, folder).items()}
    chosen = {
        name: path for name, path in paths.items() if name == YARDSTICK or re.search(options.only, name)
    }
    turns = [{name: run_afresh(path) for name, path in chosen.items()} for _ in range(options.runs)]
    seconds = statistics.median(turn[YARDSTICK][0] for turn in turns)
    print(f"{YARDSTICK} takes {seconds:.3f} s for {sum(len(text.encode()) for text in texts) / 1e6:.1f} MB.")
    return {
        name: Figure(
            speed=statistics.median(turn[YARDSTICK][0] / turn[name][0] for turn in turns),
            cores=statistics.median(turn[name][1] / turn[name][0] for turn in turns),
        )
        for name in chosen
    }


def main() -> None:
    parser = new_parser(__doc__, turns=5)
    parser.add_argument("corpus", type=absolute_path, help="the folder that build_corpus.py has filled")
    parser.add_argument("gpt2", type=absolute_path, help="GPT-2's tokenizer")
    parser.add_argument("sentencepiece", type=absolute_path, help="a model of SentencePiece")
    parser.add_argument("chatml", type=absolute_path, help="a tokenizer that knows ChatML's two tokens")
    parser.add_argument("--only", default="", metavar="REGEX", help="time only the paths that match")
    options = parser.parse_args()
    columns = {}
    for title, size in ("", 0), (", small", SMALL_BYTES):
        for language in "english", "chinese":
            texts = read_start(options.corpus / f"{language}.jsonl", size)
            with tempfile.TemporaryDirectory(dir=options.scratch) as scratch:
                folder = Path(scratch).absolute() / "work"
                folder.mkdir()
                columns[language.title() + title] = time_paths(texts, options, folder)
    print(f"\nEach cell has the speed over that of {YARDSTICK}, and in brackets the cores that were busy.\n")
    print(f"| Path | {' | '.join(columns)} |\n" + "|---" * (len(columns) + 1) + "|")
    large = columns["English"], columns["Chinese"]
    for name in sorted(large[0], key=lambda name: min(column[name].speed for column in large)):
        cells = (f"{column[name].speed:.2f} ({column[name].cores:.1f})" for column in columns.values())
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
