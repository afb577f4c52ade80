"""learning_peers.py NAME TEXT MERGES: learns a BPE from the lines of a text. Codes go to ./model."""

import sys
from collections.abc import Iterator
from importlib import import_module
from typing import TextIO

GPT2_PATTERN = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"


def documents(lines: TextIO) -> Iterator[str]:
    """Those of --input-format lines."""
    return (line.removesuffix("\n") for line in lines if not line.isspace())


def rustbpe(lines: TextIO, merges: int) -> None:
    tokenizer = import_module("rustbpe").Tokenizer()
    tokenizer.train_from_iterator(documents(lines), 256 + merges, pattern=GPT2_PATTERN)


def subword_nmt(lines: TextIO, merges: int) -> None:
    with open("model", "w", encoding="utf-8") as codes:
        import_module("subword_nmt.learn_bpe").learn_bpe(lines, codes, merges)


PEERS = {peer.__name__: peer for peer in (rustbpe, subword_nmt)}

if __name__ == "__main__":
    with open(sys.argv[2], encoding="utf-8") as text:
        PEERS[sys.argv[1]](text, int(sys.argv[3]))
