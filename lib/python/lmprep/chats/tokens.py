"""Finding any of many strings, such as a tokenizer's thousand special tokens, in a text."""

import os
import re
from collections.abc import Iterable
from itertools import groupby


def _branches(words: list[str]) -> str:
    """A trie, since `re` would try each word in turn at every `<`. The words are sorted."""
    shared = os.path.commonprefix(words)
    rests = [word[len(shared) :] for word in words if word != shared]
    if not rests:
        return re.escape(shared)
    branches = "|".join(_branches(list(group)) for _, group in groupby(rests, key=lambda rest: rest[0]))
    return f"{re.escape(shared)}(?:{branches}){'?' if shared in words else ''}"


def pattern_for(words: Iterable[str]) -> str:
    """It matches the longest of them."""
    wanted = sorted(set(filter(str.strip, words)))
    return _branches(wanted) if wanted else "(?!)"
