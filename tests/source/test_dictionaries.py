"""Files that are given as a dictionary, or converted into one."""

import contextlib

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
