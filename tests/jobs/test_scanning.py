"""What workers must agree on: which error is the first, and how much memory is left."""

import gzip
import random
import subprocess
import sys

import pytest
from subwords.texts import as_jsonl
from support import ROOT

TOKENIZE = f"tokenize --tokenizer-model {ROOT}/tests/subwords/models/gpt2.json --output-prefix out/p"
# A child starts with its parent's peak, so the parent must be a small process, and not pytest.
PEAK_KIB = (
    "import resource, subprocess, sys;"
    "status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss);"
    "sys.exit(status)"
)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    "job", ["--only-source --destdir out --exact-fairseq --trainpref", f"{TOKENIZE} --input"]
)
def test_the_first_error_in_input_order_is_the_one_reported(lmprep, job, pack):
    sound, bad = b'{"text": "a b c"}\n', b'{"text": "\xff"}\n'
    files = {"in0": sound * 50, "in1": sound * 5000 + (bad + sound * 50) * 9}
    files |= {f"in{n}": bad for n in range(2, 8)}
    lmprep.write({name: pack(content) for name, content in files.items()})
    for workers in (1, 3, 8):
        done = lmprep.fails(f"{job} 'in*' --workers {workers} --oversubscribe --chunk-bytes 500")
        assert "in1:5001: error: " in done.stderr and done.stderr.count(": error: ") == 1


def test_an_error_does_not_wait_for_an_earlier_pipe(lmprep):
    lmprep.write({"bad": "not JSON\n"})
    with lmprep.start(f"{TOKENIZE} --input - bad --workers 4 --oversubscribe") as process:
        assert process.wait(60) == 1
        assert b"bad:1: error" in process.stderr.read()


def test_long_records_take_turns(lmprep, sanitized):
    if sanitized:
        pytest.skip("a sanitizer's own memory would be measured")
    lmprep.write({"in": as_jsonl(["a b c d " * 140_000] * 12)})

    def peak_with(workers):
        command = f"{TOKENIZE} --input in --overwrite --workers {workers} --oversubscribe --memory 210M"
        words = [sys.executable, "-c", PEAK_KIB, lmprep.path, *command.split()]
        return int(subprocess.check_output(words, cwd=lmprep.folder)) << 10

    peak_with(1)
    alone = lmprep.files()
    assert peak_with(12) < 210e6  # all at once, they take 300 MB
    assert lmprep.files() == alone


@pytest.mark.parametrize(("words", "fits"), [(50_000, True), (400_000, False), (2_000_000, False)])
def test_learning_keeps_to_its_memory(lmprep, sanitized, words, fits):
    """The two larger texts outgrow it while they are merged and while they are counted."""
    if sanitized:
        pytest.skip("a sanitizer's own memory would be measured")
    letters = bytes(ord("a") + byte % 26 for byte in range(256))
    text = bytearray(random.Random(1).randbytes(10 * words).translate(letters))
    text[9::10] = b" " * words
    text[999::1000] = b"\n" * (words // 100)
    lmprep.write({"in": bytes(text)})
    command = "learn-bpe --input in --input-format lines --merges 2000 --output out --memory 64M"
    done = subprocess.run(
        [sys.executable, "-c", PEAK_KIB, lmprep.path, *command.split()],
        cwd=lmprep.folder,
        capture_output=True,
        text=True,
    )
    assert int(done.stdout) <= 64 << 10
    assert (done.returncode == 0) == fits
    assert ("need more than the 64 MiB" in done.stderr) != fits
