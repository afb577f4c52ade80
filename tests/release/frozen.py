"""Reads the lists in this folder."""

import re
from pathlib import Path


def entries(name):
    """`KEY: WORD...` as a dictionary. The words may go on in indented lines."""
    text = (Path(__file__).parent / name).read_text()
    found = re.findall(r"^([^#\s][^:\n]*):(.*(?:\n .*)*)", text, re.MULTILINE)
    assert found
    return {key: words.split() for key, words in found}
