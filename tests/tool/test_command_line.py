import json
import os
import pty
import time

import pytest
from support import ROOT, Tool

RUN = "--only-source --trainpref train --destdir out"
GPT2 = ROOT / "tests/subwords/models/gpt2.json"


def test_the_summary_has_fairseqs_lines_and_goes_to_the_log(lmprep):
    lmprep.write({"train": "a b a\n\n", "valid": "a c\n"})
    out = lmprep(f"{RUN} --validpref valid --timings").stdout
    assert out.splitlines()[:4] == [
        "[None] Dictionary: 8 types",
        "[None] train: 2 sents, 5 tokens, 0.0% replaced (by <unk>)",
        "[None] valid: 1 sents, 3 tokens, 33.3% replaced (by <unk>)",
        "Wrote preprocessed data to out",
    ]
    assert "tokens/s" in out and "\nscan " in out and "\nserial " in out
    assert out in (lmprep.folder / "out/preprocess.log").read_text()
    assert lmprep(f"{RUN} --overwrite --quiet").stdout == ""


def test_help_and_version(lmprep):
    assert lmprep("--version").stdout.startswith("lmprep 0.")
    text = lmprep("--help").stdout
    assert "Example:" in text and "--trainpref" in text and "--fp16" not in text
    assert "--repair" in lmprep("verify --help").stdout
    assert "--srcdict" not in text and "Work with datasets:\n  decode" in text
    assert lmprep("help").stdout == text
    assert lmprep("help dict merge").stdout == lmprep("dict merge --help").stdout
    assert "dict convert" in lmprep("help dict").stdout


def test_an_older_megatrons_flags_are_taken(lmprep):
    lmprep.write({"in": '{"content": "Hello"}\n'})
    job = f"tokenize --input in --tokenizer-model {GPT2} --output-prefix out/p"
    lmprep(f"{job} --dataset-impl mmap --chunk-size 25 --json-key content")
    assert "p_content_document.bin" in lmprep.files()
    lmprep.fails(f"{job} --dataset-impl lazy", "use mmap", status=2)
    lmprep.fails(f"{job} --vocab v.json", "write '--vocab-file'", status=2)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--train train", "unknown flag '--train'; write '--trainpref'"),
        ("--nwords 5", "write '--nwordssrc' or '--nwordstgt'"),
        (f"{RUN} --thresholdsrc +-5", "--thresholdsrc takes a whole number"),
        (f"{RUN} --memory 128", "128M"),
        (f"{RUN} --memory 1X", "128M"),
        (f"{RUN} --workers many", "whole number"),
        (f"{RUN} extra", "quotes"),
        (f"{RUN} --kernel sparc", "portable"),
        (f"{RUN} --encoding klingon", "klingon"),
        (f"{RUN} --task mine", "standard dictionary"),
        (f"{RUN} --user-dir plugins", "standard dictionary"),
        (f"{RUN} --validpref train,", "comma"),
        ("preproces", "not a command"),
    ],
)
def test_wrong_usage_exits_with_2_before_any_work(lmprep, arguments, words):
    lmprep.write({"train": "a\n"})
    lmprep.fails(arguments, words, status=2)
    assert not (lmprep.folder / "out").exists()


def test_values_are_read_as_argparse_reads_them(lmprep):
    lmprep.write({"[a,b].de": " ".join("abcdefghijkl")})
    lmprep(
        "--srcdict= -sde --only-source --trainpref [a,b] --nwordssrc 010 --padding-factor=1 --thresholdsrc -1"
    )
    assert lmprep.files("data-bin")["dict.de.txt"].count(b"\n") == 6


@pytest.mark.parametrize("name", ["fairseq-preprocess", "preprocess"])
def test_a_link_acts_as_the_command(lmprep, name):
    (lmprep.folder / name).symlink_to(lmprep.path)
    Tool(lmprep.folder / name, lmprep.folder).fails("", "--trainpref", status=2)


def test_workers_follow_the_affinity_mask(lmprep):
    lmprep.write({"train": "a\n"})
    one_cpu = {min(os.sched_getaffinity(0))}
    assert (
        "(1 worker,"
        in lmprep(f"{RUN} --workers 48", preexec_fn=lambda: os.sched_setaffinity(0, one_cpu)).stdout
    )


def test_many_unknown_words_are_shown_commonest_first_and_escaped(lmprep):
    lmprep.write({"train": "a " + "owl " * 3 + "\x1b[2J " * 5 + "elk\n", "dict": "a 1\n"})
    assert (
        "train: warning: 81.8% of the tokens are unknown, most often '\\x1B[2J', 'owl', 'elk'"
        in lmprep(f"{RUN} --srcdict dict").stderr
    )


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("red\nfox\n", "dict:1: error: this is a word list"),
        ("red 1\nfox\n", "dict:2: error: the row 'fox' has no count"),
        ("red 99999999999999999999\n", "64-bit"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 3\n", "Git LFS"),
        ('{"red": 0, "fox": 1}', "JSON"),
    ],
)
def test_a_bad_dictionary_is_named_for_what_it_is(lmprep, content, words):
    lmprep.write({"train": "a\n", "dict": content})
    lmprep.fails(f"{RUN} --srcdict dict", words)


def test_a_terminal_gets_progress_that_is_erased_again(lmprep):
    reader, terminal = pty.openpty()
    with lmprep.start("--only-source --trainpref -", stderr=terminal, env={"TERM": "xterm"}) as process:
        os.close(terminal)
        process.stdin.write(b"a b c\n" * 200_000)
        process.stdin.flush()
        shown, deadline = b"", time.monotonic() + 60
        while b"B/s" not in shown and time.monotonic() < deadline:
            shown += os.read(reader, 4096)
        process.communicate()
    assert b"scan" in shown and b"B/s" in shown
    assert os.read(reader, 65536).endswith(b"\r\x1b[K")
    os.close(reader)


def test_bench_sweeps_workers_and_leaves_nothing(lmprep):
    lines = lmprep(
        "bench --kind uint16 --megabytes 1 --runs 1 --workers 3 --oversubscribe"
    ).stdout.splitlines()
    assert [line.split()[0] for line in lines[-4:]] == ["workers", "1", "2", "3"]
    assert not list(lmprep.folder.iterdir())


@pytest.mark.parametrize(("flags", "job"), [("", "preprocess"), (f"--tokenizer-model {GPT2}", "tokenize")])
def test_bench_says_what_limits_the_node(lmprep, flags, job):
    lmprep.write({"a.jsonl": '{"text": "a b"}\n' * 1000})
    result = json.loads(lmprep(f"bench '*.jsonl' --runs 2 --workers 1 --json --memory 128M {flags}").stdout)
    assert (result["job"], result["text_bytes"]) == (job, 16_000)
    (row,) = result["results"]
    shares = {part: result[f"{part}_seconds"] for part in ["reading", "writing"]}
    shares["cores"] = row["best_seconds"] - sum(shares.values())
    assert result["limited_by"] == max(shares, key=shares.get)
    assert 0 < row["best_seconds"] <= row["median_seconds"]
