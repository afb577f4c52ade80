"""select's steps in plain Python, as a reference."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import TypeVar

T = TypeVar("T")
Words = tuple[str, ...]
WRAP = 2**64

# Of the scripts without spaces, those that the tests use: Thai, kana and Han.
UNSPACED = re.compile("[\u0e01-\u0e30\u0e40-\u0e45\u3041-\u3096\u30a1-\u30fa\u30fc\u4e00-\u9fff]")


def words(text: str) -> Words:
    text = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    text = "".join(c for c in text if unicodedata.category(c) not in ("Mn", "Cf"))
    categories = [unicodedata.category(c) for c in text]
    text = "".join(" " if k[0] in "PSZ" or k == "Cc" else c for c, k in zip(text, categories, strict=True))
    return tuple(UNSPACED.sub(r" \g<0> ", text).split())


def runs(items: Words, length: int) -> list[Words]:
    return [items[i : i + length] for i in range(len(items) - length + 1)]


def size(word: str) -> Fraction:
    """In words."""
    if not UNSPACED.match(word):
        return Fraction(1)
    return Fraction(1, 2) if word >= "\u4e00" else Fraction(1, 3)


def variety(run: Words) -> Fraction:
    """For runs that do not count, as in 1 2 3."""
    symbols = {word for word in run if size(word) == 1 and re.fullmatch(r".\d*", word)}
    return sum(map(size, set(run) - symbols), Fraction(len(symbols), 2))


def telling_runs(test: Words, ngram: int) -> list[Words]:
    found = []
    for first in range(len(test)):
        beginnings = (test[first:end] for end in range(first, len(test) + 1))
        run = next((run for run in beginnings if sum(map(size, run)) >= ngram), ())
        if variety(run) > Fraction(ngram, 2):
            found.append(run)
    shortest, whole = min(ngram, 8), test[: 4 * ngram]
    if not found and sum(map(size, whole)) >= shortest and variety(whole) > Fraction(shortest, 2):
        return [whole]
    return found


def matched_lines(texts: Sequence[str], tests: Sequence[str], ngram: int = 13) -> list[int | None]:
    """For each text, the line of the test that --exclude reports, if any. The tests share no boilerplate."""
    protected: dict[Words, int] = {}
    for line, test in enumerate(map(words, tests), 1):
        for run in telling_runs(test, ngram):
            protected.setdefault(run, line)
    lengths = sorted({len(run) for run in protected})

    def first_match(own: Words) -> int | None:
        found = (protected.get(own[i : i + n]) for i in range(len(own)) for n in lengths)
        return next(filter(None, found), None)

    return [first_match(words(text)) for text in texts]


def jaccard(a: str, b: str) -> float:
    one, other = (set(runs(words(text), 5)) for text in (a, b))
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


def drawn(
    sizes: Sequence[int], share: int, seed: int, input_number: int, cuts: bool = True
) -> list[tuple[int, int]]:
    """The rows that one input gives to a mix, as their numbers and sizes. Each has a delimiter."""
    epochs, rest = divmod(share, sum(sizes))
    further = []
    for row in shuffled(range(len(sizes)), (seed + (input_number + 1) * 2**48) % WRAP):
        if rest <= 0:
            break
        if sizes[row] <= rest + share // 100:
            further.append((row, sizes[row]))
            rest -= sizes[row]
        elif cuts:
            further += [(row, rest)] * (rest > 1)
            break
    return list(enumerate(sizes)) * epochs + sorted(further)
