"""peers.py NAME FILE SETTING: does a job with another tool, on two threads, and writes peer.json.

The time is that of reading and working alone, without Python's start, imports or a tokenizer's loading.
The encoders keep their ids in memory.
"""

import json
import os
import sys
from collections.abc import Callable, Iterator
from importlib import import_module
from itertools import islice
from pathlib import Path
from time import perf_counter, process_time

# Takes a file, and returns a count to compare: of tokens, merges or dropped rows.
Job = Callable[[str], int]


def batches(path: str) -> Iterator[list[str]]:
    with open(path, "rb") as lines:
        while batch := [json.loads(line)["text"] for line in islice(lines, 1000)]:
            yield batch


def gigatoken(model: str) -> Job:
    package, awkward = import_module("gigatoken"), import_module("awkward")
    pattern = {b"IQ== ": "cl100k", b"wA== ": "o200k"}.get(Path(model).read_bytes()[:5])  # Llama 3's and 4's
    if model.endswith(".json"):
        tokenizer = package.Tokenizer(model)
    elif model.endswith(".tiktoken"):
        tokenizer = package.Tokenizer.from_tiktoken(model)
    elif pattern:
        tokenizer = package.Tokenizer.from_tiktoken(model, pattern)
    else:
        tokenizer = package.Tokenizer.from_sentencepiece(model)

    def encode(path: str) -> int:
        source = package.ParquetFileSource if path.endswith(".parquet") else package.JsonlFileSource
        return int(awkward.num(tokenizer.encode_files(source([path]))).to_numpy().sum())

    return encode


def nanotoken(model: str) -> Job:
    package = import_module("nanotoken")
    tokenizer = package.Tokenizer(model)
    return lambda path: int(
        tokenizer.encode_files(package.JsonlFileSource([path]), add_special_tokens=False).lengths.sum()
    )


def tokenizers(model: str) -> Job:
    tokenizer = import_module("tokenizers").Tokenizer.from_file(model)
    # Version 1 encodes only once it is compiled.
    encode = (
        tokenizer.compile().encode_batch if hasattr(tokenizer, "compile") else tokenizer.encode_batch_fast
    )
    return lambda path: sum(
        len(encoding) for batch in batches(path) for encoding in encode(batch, add_special_tokens=False)
    )


def gigabpe(merges: str) -> Job:
    train = import_module("gigabpe").train_bpe
    return lambda path: len(train([path], 256 + int(merges), pretokenizer="bytelevel", threads=2)[1])


def subword_nmt(merges: str) -> Job:
    """Its codes go to ./model."""
    learn_bpe = import_module("subword_nmt.learn_bpe").learn_bpe

    def learn(path: str) -> int:
        with open(path, encoding="utf-8") as lines, open("model", "w", encoding="utf-8") as codes:
            learn_bpe(lines, codes, int(merges))
        return Path("model").read_bytes().count(b"\n") - 1

    return learn


def rensa(shingle: str) -> Job:
    """With lmprep's 14 bands of 8 hashes. It leaves words and their runs to Python."""
    package = import_module("rensa")
    bands, hashes, length = 14, 14 * 8, int(shingle)

    def shingles(text: str) -> list[str]:
        words = text.lower().split()
        if length == 1 or len(words) < length:
            return words
        return list(map(" ".join, zip(*(words[start:] for start in range(length)), strict=False)))

    def deduplicate(path: str) -> int:
        index = package.RMinHashLSH(0.75, hashes, bands)
        rows = dropped = 0
        for batch in batches(path):
            matrix = package.RMinHash.digest_matrix_from_token_sets(list(map(shingles, batch)), hashes, 0)
            dropped += sum(index.insert_matrix_and_query_duplicate_flags(matrix, rows))
            rows += len(batch)
        return dropped

    return deduplicate


PEERS = {peer.__name__: peer for peer in (gigatoken, nanotoken, tokenizers, gigabpe, subword_nmt, rensa)}

if __name__ == "__main__":
    os.environ["RAYON_NUM_THREADS"] = "2"
    name, file, setting = sys.argv[1:]
    job = PEERS[name](setting)
    wall, cpu = perf_counter(), process_time()
    count = job(file)
    result = {"wall": perf_counter() - wall, "cpu": process_time() - cpu, "count": count}
    Path("peer.json").write_text(json.dumps(result))
