"""subword_peers.py NAME TOKENIZER FILE: encodes the file into memory, and writes peer.json.

The file is JSON Lines. gigatoken also takes Parquet, and datatrove, which writes its ids, only that.
The time is that of reading and encoding alone, without Python's start or the loading of the tokenizer.
"""

import json
import sys
from collections.abc import Callable, Iterator
from importlib import import_module
from itertools import islice
from pathlib import Path
from time import perf_counter

# Takes a file, and returns its number of tokens.
Encoder = Callable[[str], int]


def batches(path: str) -> Iterator[list[str]]:
    with open(path, "rb") as lines:
        while batch := [json.loads(line)["text"] for line in islice(lines, 1000)]:
            yield batch


def gigatoken(model: str) -> Encoder:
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


def datatrove(model: str) -> Encoder:
    """One task, whose tokenizer uses all cores."""
    reader = import_module("datatrove.pipeline.readers").ParquetReader
    writer = import_module("datatrove.pipeline.tokens.tokenizer").DocumentTokenizer
    executor = import_module("datatrove.executor.local").LocalPipelineExecutor

    def encode(path: str) -> int:
        reading = reader(str(Path(path).parent), glob_pattern=Path(path).name)
        executor([reading, writer("ids", model, shuffle_documents=False)], logging_dir="logs").run()
        return sum(file.stat().st_size for file in Path("ids").glob("*.ds")) // 2

    return encode


def tokenizers(model: str) -> Encoder:
    tokenizer = import_module("tokenizers").Tokenizer.from_file(model)
    # Version 1 encodes only once it is compiled.
    encode = (
        tokenizer.compile().encode_batch if hasattr(tokenizer, "compile") else tokenizer.encode_batch_fast
    )
    return lambda path: sum(
        len(encoding) for batch in batches(path) for encoding in encode(batch, add_special_tokens=False)
    )


PEERS = {peer.__name__: peer for peer in (datatrove, gigatoken, tokenizers)}

if __name__ == "__main__":
    encode_file = PEERS[sys.argv[1]](sys.argv[2])
    start = perf_counter()
    tokens = encode_file(sys.argv[3])
    Path("peer.json").write_text(json.dumps({"seconds": perf_counter() - start, "tokens": tokens}))
