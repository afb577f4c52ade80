"""learn-bpe, against digests recorded from tokenizers and subword-nmt, and against a plain reference."""

import gzip
import json
import random
import re

import pytest
from learning import cases, reference
from subwords.layouts import read_documents
from subwords.texts import PROSE, as_jsonl
from support import ROOT

RECORDED = json.loads((ROOT / "tests/learning/recorded.json").read_text())
CODES = "learn-bpe --type codes --input-format lines --output out/codes --overwrite"
BYTE_LEVEL = "learn-bpe --output out --overwrite"
MANY_WORKERS = "--workers 5 --oversubscribe"


def codes_of(tool):
    return tool.files()["codes"].decode()


def tokenizer_of(tool):
    return json.loads(tool.files()["tokenizer.json"])


@pytest.mark.parametrize("name", cases.BYTE_LEVEL)
def test_byte_level_equals_the_trainers(lmprep, name):
    case = cases.BYTE_LEVEL[name]
    lmprep.write({"in": as_jsonl(case.texts)})
    lmprep(["learn-bpe", "--input", "in", "--output", "out", *case.flags()])
    assert cases.model_digest(lmprep.files()["tokenizer.json"]) == RECORDED["byte-level"][name]


@pytest.mark.parametrize("name", cases.CODES)
def test_codes_equal_subword_nmts(lmprep, name):
    case = cases.CODES[name]
    lmprep.write({"in": case.text})
    lmprep([*CODES.split(), "--input", "in", *case.flags()])
    assert cases.digest(codes_of(lmprep)) == RECORDED["codes"][name]


@pytest.mark.parametrize("seed", range(12))
def test_codes_follow_the_rule_where_subword_nmt_does_not(lmprep, seed):
    letters = ["a", "b", "</w>", "a</w>", "\t", "\u00a0", "\u2028", "\x0c", "\0", "\r"]
    text = cases.random_lines(seed, letters, lines=12) + "\t\t\n" * 3
    lmprep.write({"in": text})
    lmprep(f"{CODES} --input in --merges 50 --min-frequency 1")
    assert codes_of(lmprep) == reference.learn_codes(text, 50, 1)


def test_vocab_size_counts_the_letters_of_codes(lmprep):
    lmprep.write({"in": "abc abc abd abd\n"})
    lmprep(f"{CODES} --input in --vocab-size 6")  # a, b, c</w> and d</w> are four
    assert codes_of(lmprep) == "#version: 0.2\na b\nab d</w>\n"


@pytest.mark.parametrize("kind", ["byte-level", "codes"])
def test_the_result_depends_on_the_documents_alone(lmprep, kind):
    lines = [line for line in cases.WIKI[:60000].split("\n") if line.strip()]
    lmprep.write(
        {
            "lines": "\n".join(lines),
            "jsonl": as_jsonl(lines),
            "parts/a.gz": gzip.compress(as_jsonl(lines[50:]).encode()),
            "parts/b": as_jsonl([lines[:50]]) + "{bad\n",
            "keys": "".join(json.dumps({"a": {"b": line}, "c": []}) + "\n" for line in lines),
            "wide": "\r\n".join(lines).encode("utf-16"),
            **{f"files/{at}": line for at, line in enumerate(lines)},
        }
    )
    job = f"learn-bpe --type {kind} --merges 300 --output " + ("{}/codes" if kind == "codes" else "{}")
    first = lmprep(job.format("out") + " --input jsonl --workers 1").stdout.splitlines()[-1]
    for at, command in enumerate(
        [
            f"{job} --input jsonl {MANY_WORKERS} --kernel portable",
            f"{job} --input lines --input-format lines",
            f"{job} --input wide --input-format lines",
            f"{job} --input files --input-format text",
            f"{job} --input 'parts/*' --errors skip",
            f"{job} --input keys --json-keys a.b c",
            f"{job} --input -",
            f"cluster --shards 3 --local {job} --input jsonl",
            f"cluster --shards 2 --local {job} --input parts --errors skip",
        ]
    ):
        done = lmprep(command.format(f"o{at}"), stdin=as_jsonl(lines).encode())
        assert lmprep.files(f"o{at}") == lmprep.files(), command
        assert first.split(":")[1] in done.stdout
        assert ("Skipped 1 invalid" in done.stdout) == ("--errors skip" in command)


def test_shards_pass_on_pieces_with_line_ends_and_spaces(lmprep):
    case = cases.BYTE_LEVEL["like-llama3"]
    lmprep.write({"in": as_jsonl(case.texts)})
    lmprep([*f"cluster --shards 3 --local {BYTE_LEVEL} --input in".split(), *case.flags()])
    assert cases.model_digest(lmprep.files()["tokenizer.json"]) == RECORDED["byte-level"]["like-llama3"]


def test_shards_refuse_other_flags(lmprep):
    lmprep.write({"in": as_jsonl(PROSE)})
    lmprep(f"cluster --shards 2 --stage count {BYTE_LEVEL} --input in --merges 9")
    done = lmprep.run(f"cluster --shards 2 --stage finish {BYTE_LEVEL} --input in --merges 8")
    assert done.returncode != 0 and "--merges" in done.stderr
    for stage in "sum", "finish":
        lmprep(f"cluster --shards 2 --stage {stage} {BYTE_LEVEL} --input in --merges 9")
    assert len(tokenizer_of(lmprep)["model"]["merges"]) == 9


def test_bytes_per_token_are_those_of_tokenizing(lmprep):
    texts = cases.WIKI[:50000].splitlines()
    lmprep.write({"in": as_jsonl(texts)})
    done = lmprep(f"{BYTE_LEVEL} --input in --vocab-size 700 --special-tokens '<|endoftext|>'")
    lmprep("tokenize --input in --tokenizer-model out --append-eod --output-prefix p")
    documents = [ids for document in read_documents(lmprep.folder / "p_text_document") for ids in document]
    assert all(ids[-1] == 0 for ids in documents)
    ratio = len("".join(texts).encode()) / sum(len(ids) - 1 for ids in documents)
    assert done.stdout.endswith(f"700 tokens, 443 merges; {ratio:.3f} bytes per token\n")


def test_like_keeps_the_frame_and_the_roles(lmprep):
    old = json.loads((cases.MODELS / "roberta.json").read_text())
    config = {"tokenizer_class": "RobertaTokenizer", "add_prefix_space": True}
    lmprep.write({"old/tokenizer.json": json.dumps(old), "old/tokenizer_config.json": json.dumps(config)})
    lmprep.write({"in": as_jsonl(["a b"])})
    lmprep(f"{BYTE_LEVEL} --input in --merges 2 --like old")
    new = tokenizer_of(lmprep)
    assert new["model"]["merges"] == [["Ġ", "a"], ["Ġ", "b"]]
    assert json.loads(lmprep.files()["tokenizer_config.json"])["pad_token"] == "<pad>"
    lmprep("tokenize --input in --tokenizer-model out --output-prefix p")
    ids = [new["model"]["vocab"][token] for token in ("<s>", "Ġa", "Ġb", "</s>")]
    assert read_documents(lmprep.folder / "p_text_document") == [[ids]]


def test_too_little_text_is_a_warning(lmprep):
    lmprep.write({"in": as_jsonl(["abc"]), "once": "abc\n"})
    assert "only 258 of the 1000 tokens" in lmprep(f"{BYTE_LEVEL} --input in --vocab-size 1000").stderr
    assert "256 tokens before any merge" in lmprep(f"{BYTE_LEVEL} --input in --vocab-size 10").stderr
    assert "only 0 of the 5 merges" in lmprep(f"{CODES} --input once --merges 5").stderr
    assert codes_of(lmprep) == "#version: 0.2\n"


@pytest.mark.parametrize(
    ("text", "job", "words"),
    [
        ("", BYTE_LEVEL, "no text"),
        ('{"text": ""}\n', BYTE_LEVEL, "no text"),
        (" \n\n", CODES, "no text"),
        ("{\n", f"{BYTE_LEVEL} --errors skip", "every record is invalid"),
        ('{"text": "a"}\n{\n', BYTE_LEVEL, "in:2:"),
        (b"a\nb\xff\n", CODES, "in:2:"),
    ],
)
def test_bad_text_leaves_nothing(lmprep, text, job, words):
    lmprep.write({"in": text})
    lmprep.fails(f"{job} --input in --merges 5", words)
    assert not lmprep.files()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--output out", "one of --vocab-size and --merges"),
        ("--output out --merges 1 --vocab-size 300", "one of --vocab-size and --merges"),
        ("--output out --merges 1 --special-tokens ''", "--special-tokens"),
        ("--output in --merges 1", "folder"),
        (f"--output out --merges 1 --like {cases.MODELS}/unigram.model", "byte-level"),
        ("--type codes --output . --merges 1", "one file"),
        ("--type codes --output c --merges 1 --special-tokens a", "--special-tokens"),
    ],
)
def test_flags_that_cannot_be_meant(lmprep, flags, words):
    lmprep.write({"in": as_jsonl(PROSE)})
    lmprep.fails(f"learn-bpe --input in {flags}", words, status=2)


def test_an_earlier_model_is_kept(lmprep):
    lmprep.write({"in": as_jsonl(PROSE), "out/tokenizer.json": "old"})
    lmprep.fails("learn-bpe --input in --merges 5 --output out", "--overwrite")
    assert lmprep.files() == {"tokenizer.json": b"old"}


def test_a_long_piece_is_not_read_again_for_each_merge(lmprep):
    """That would take 6 billion steps."""
    lmprep.write({"in": as_jsonl(["".join(random.Random(1).choices("abcdefgh", k=600000))])})
    done = lmprep(f"{BYTE_LEVEL} --input in --merges 10000", timeout=60)
    assert re.search(r"1 distinct piece\n.* 10,000 merges", done.stdout)


def test_the_corpus_is_not_replaced_by_its_codes(lmprep):
    lmprep.write({"in": "aa aa"})
    job = "learn-bpe --type codes --input in --input-format lines --merges 1 --output in --overwrite"
    lmprep.fails(job, "would replace this input")


@pytest.mark.parametrize("size", [270, 2000])
def test_a_pattern_that_cuts_at_vowel_signs_is_pointed_out(lmprep, size):
    lmprep.write({"in": as_jsonl(["बिल्ली खिड़की पर सो रही थी।"] * 5)})
    told = lmprep(f"{BYTE_LEVEL} --input in --vocab-size {size}").stderr
    assert "--like" in told and "give more text" not in told
    tekken = ROOT / "tests/subwords/models/tekken.json"
    assert "vowel" not in lmprep(f"{BYTE_LEVEL} --input in --vocab-size {size} --like {tekken}").stderr
    lmprep.write({"latin": as_jsonl(PROSE[:1])})
    assert "vowel" not in lmprep(f"{BYTE_LEVEL} --input latin --vocab-size {size}").stderr
