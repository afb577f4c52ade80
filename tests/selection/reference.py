"""select's steps as docs/reference/select.md and docs/reference/formats.md state them, in plain Python."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")
Words = tuple[str, ...]
WRAP = 2**64

# Of the scripts without spaces, those that the tests use: Thai, kana and Han.
UNSPACED = re.compile("[\u0e01-\u0e30\u3041-\u3096\u30a1-\u30fa\u30fc\u4e00-\u9fff]")


def words(text: str, fold_numbers: bool = False) -> Words:
    text = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    text = "".join(c for c in text if unicodedata.category(c) not in ("Mn", "Cf"))
    if fold_numbers:
        text = re.sub(r"\d+([.,\u060c\u066b]\d+)?", "0", text)
    categories = [unicodedata.category(c) for c in text]
    text = "".join(" " if k[0] in "PSZ" or k == "Cc" else c for c, k in zip(text, categories, strict=True))
    return tuple(UNSPACED.sub(r" \g<0> ", text).split())


def runs(items: Words, length: int) -> list[Words]:
    return [items[i : i + length] for i in range(len(items) - length + 1)]


def matched_lines(texts: Sequence[str], tests: Sequence[str], ngram: int = 13) -> list[int | None]:
    """For each text, the line of the test that --exclude reports, if any."""
    protected: dict[Words, int] = {}
    for line, test in enumerate(map(words, tests), 1):
        if len(test) >= min(ngram, 8):
            for run in runs(test, min(ngram, len(test))):
                protected.setdefault(run, line)
    lengths = sorted({len(run) for run in protected})

    def first_match(own: Words) -> int | None:
        found = (protected.get(own[i : i + n]) for i in range(len(own)) for n in lengths)
        return next(filter(None, found), None)

    return [first_match(words(text)) for text in texts]


def jaccard(a: str, b: str) -> float:
    one, other = (set(runs(words(text, fold_numbers=True), 5)) for text in (a, b))
    return len(one & other) / len(one | other)


def length_fault(lengths: Sequence[int], least: int, most: int, ratio: float) -> str | None:
    if min(lengths) < least:
        return "min-tokens"
    if max(lengths) > most:
        return "max-tokens"
    return "max-ratio" if ratio and (min(lengths) == 0 or max(lengths) / min(lengths) > ratio) else None


def splitmix64(state: int) -> Iterator[int]:
    while True:
        state = (state + 0x9E3779B97F4A7C15) % WRAP
        z = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % WRAP
        z = (z ^ z >> 27) * 0x94D049BB133111EB % WRAP
        yield z ^ z >> 31


def shuffled(rows: Sequence[T], seed: int) -> list[T]:
    result = list(rows)
    numbers = splitmix64(seed)
    for count in range(len(result), 1, -1):
        other = next(x for x in numbers if x < WRAP - WRAP % count) % count
        result[count - 1], result[other] = result[other], result[count - 1]
    return result


def drawn(sizes: Sequence[int], share: int, seed: int, input_number: int) -> list[int]:
    """The numbers of the rows that one input gives to a mix."""
    epochs, rest = divmod(share, sum(sizes))
    further = []
    for row in shuffled(range(len(sizes)), (seed + (input_number + 1) * 2**48) % WRAP):
        if rest <= 0:
            break
        further.append(row)
        rest -= sizes[row]
    return list(range(len(sizes))) * epochs + sorted(further)
