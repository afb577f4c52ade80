"""Learning and applying a BPE by the plain rules, slowly."""

from collections import Counter
from itertools import pairwise

Pair = tuple[str, str]
Piece = tuple[str, ...]


def merged(symbols: Piece, pair: Pair) -> Piece:
    out, at = [], 0
    while at < len(symbols):
        size = 2 if symbols[at : at + 2] == pair else 1
        out.append("".join(symbols[at : at + size]))
        at += size
    return tuple(out)


def count_pairs(pieces: Counter[Piece]) -> Counter[Pair]:
    pairs: Counter[Pair] = Counter()
    for piece, count in pieces.items():
        for pair in pairwise(piece):
            pairs[pair] += count
    return pairs


def learn_codes(text: str, merges: int, least: int = 2) -> str:
    words = filter(None, text.replace("\r", " ").replace("\n", " ").split(" "))
    pieces = Counter((*word[:-1], word[-1] + "</w>") for word in words)
    codes = "#version: 0.2\n"
    for _ in range(merges):
        pairs = count_pairs(pieces)
        best = max(pairs, key=lambda pair: (pairs[pair], pair), default=None)
        if best is None or pairs[best] < least:
            break
        codes += f"{best[0]} {best[1]}\n"
        pieces = Counter({merged(piece, best): count for piece, count in pieces.items()})
    return codes


def apply_codes(codes: str, text: str) -> str:
    """For a text whose lines end in LF."""
    rows = [row.split(" ") for row in codes.rstrip("\n").split("\n")]
    glued = rows[0] == ["#version:", "0.2"] or len(rows[0]) == 3
    pairs = [(row[0], row[1]) for row in rows if row[0] != "#version:"]
    ranks = {pair: rank for rank, pair in reversed(list(enumerate(pairs)))}

    def segment(word: str) -> str:
        symbols = (*word[:-1], word[-1] + "</w>") if glued else (*word, "</w>")
        while listed := [pair for pair in pairwise(symbols) if pair in ranks]:
            symbols = merged(symbols, min(listed, key=ranks.__getitem__))
        return "@@ ".join(filter(None, [*symbols[:-1], symbols[-1].removesuffix("</w>")]))

    def segment_line(line: str) -> str:
        words = line.strip(" ")
        return line.replace(words, " ".join(map(segment, filter(None, words.split(" ")))), 1)

    return "\n".join(map(segment_line, text.split("\n")))
