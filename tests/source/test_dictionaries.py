"""Files that are given as a dictionary, or converted into one."""

import contextlib
import gzip

import pytest
from source.forms import RUN
from support import read_ids


def test_a_corpus_is_refused_before_its_end(lmprep):
    lmprep.write({"text": "a\n"})
    with lmprep.start(f"{RUN} text --srcdict -", bufsize=0) as process:
        with contextlib.suppress(BrokenPipeError):
            process.stdin.write(b" \n" + b"This is a sentence .\n" * 20_000)
        assert process.wait(60) == 1  # while the pipe is still open
        assert b"<stdin>:2: error" in process.stderr.read()


def test_overwriting_a_special_symbol_is_warned_of(lmprep):
    rows = "".join(f"{word} 1 #fairseq:overwrite\n" for word in ("<unk>", "<s>", "</s>"))
    lmprep.write({"words": rows + "a 3\n", "text": "a a <s>\n"})
    message = lmprep(f"{RUN} text --srcdict words").stderr
    assert "words:1: warning: the row overwrites the special symbol '<unk>'" in message
    assert read_ids(lmprep.folder / "out/train") == [[7, 7, 5, 2]]


def test_pieces_with_a_carriage_return_keep_their_ids(lmprep):
    lmprep.write({"spm.vocab": "<unk>\t0\n<s>\t0\n</s>\t0\n▁a\t-1\n;\r\t-2\n\r\t-3\n▁b\t-4\n"})
    assert "carriage return" in lmprep("dict convert spm.vocab --output out/dict.txt").stderr
    assert lmprep.files()["dict.txt"].decode() == "▁a 1\n;\u240d 1\n\u240d 1\n▁b 1\n"


@pytest.mark.parametrize("form", ["utf-8", "utf-16", "gzip"])
def test_a_long_dictionary_keeps_its_order_and_its_lines(lmprep, form):
    """Some megabytes, so that it is loaded in several rounds of many parts."""
    words = [f"w{i}" + "x" * (i % 17) for i in range(120_000)]
    rows = [f"{word} {i}" for i, word in enumerate(words)]

    def run(check, rows, *expected):
        text = "\r\n\n".join(rows)
        lmprep.write({"dict": gzip.compress(text.encode(), 1) if form == "gzip" else text.encode(form)})
        check(f"{RUN} text --srcdict dict --workers 3 --oversubscribe", *expected)

    lmprep.write({"text": f"{words[0]} {words[70_001]} {words[-1]} {words[5]} unknown\n"})
    rows.append(f"{words[5]} 7 #fairseq:overwrite")
    run(lmprep, rows)
    assert read_ids(lmprep.folder / "out/train") == [[4, 70_005, 120_003, 120_004, 3, 2]]
    assert lmprep.files()["dict.txt"].decode() == "\n".join(rows) + "\n"
    rows[110_000] = "bad row"
    run(lmprep.fails, rows, "dict:220001: error: the count")
    rows[100_000] = rows[105_000] = rows[99_000]
    run(lmprep.fails, rows, "dict:200001: error", "is a duplicate")
