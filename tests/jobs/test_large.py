"""Sizes that the quick tests cannot reach."""

import contextlib
import struct

import pytest

pytestmark = pytest.mark.large


def feed(lmprep, block, count, flags=""):
    with lmprep.start(f"--only-source --trainpref - --destdir out --quiet {flags}") as process:
        with contextlib.suppress(BrokenPipeError):
            for _ in range(count):
                process.stdin.write(block)
        return process.communicate()[1].decode()


def test_one_line_of_a_gigabyte(lmprep):
    assert feed(lmprep, b"abc defghi\xe3\x80\x80xy " * 65536, 1024) == ""
    out = lmprep.folder / "out"
    assert (out / "dict.txt").read_text().startswith(f"abc {2**26}\ndefghi {2**26}\nxy {2**26}\n")
    assert (out / "train.idx").read_bytes()[18:] == struct.pack("<Qiq", 1, 3 * 2**26 + 1, 0)


def test_a_sentence_past_int32_is_refused(lmprep):
    assert "<stdin>:1: error: the sentence has more" in feed(lmprep, b"a " * 2**20, 2**12, "--dict-only")


def test_counts_past_32_bits(lmprep):
    assert feed(lmprep, b"a " * (2**20 - 1) + b"a\n", 2**12 + 1, "--dict-only --workers 1") == ""
    assert (lmprep.folder / "out/dict.txt").read_text().startswith(f"a {2**32 + 2**20}\n")
