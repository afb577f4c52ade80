"""search, against Python's own search of the input."""

import json
import random
import re
import signal
import subprocess
from dataclasses import asdict
from pathlib import Path

import lmprep
import pytest
from subwords.layouts import megatron_files
from subwords.texts import as_jsonl
from support import ROOT, write_files

MODELS = ROOT / "tests/subwords/models"
pytestmark = pytest.mark.filterwarnings("error", "ignore:.*(nanotron|tokens are unknown)")


def tokenize(texts, model="gpt2.json", **flags):
    write_files(Path(), {"in": as_jsonl(texts)})
    lmprep.tokenize(input="in", tokenizer_model=MODELS / model, output_prefix="d/p", append_eod=True, **flags)


def preprocess(text, **flags):
    write_files(Path(), {"in": text})
    lmprep.preprocess(only_source=True, trainpref="in", destdir="d", **flags)


def seeded_texts(count=150):
    dice = random.Random(5)
    atoms = ["the ", "The ", "aa", "a", "猫", "É", "é", "\n", '"', "if __name__", ". ", "17"]
    return ["".join(dice.choices(atoms, k=dice.choice([1, 9, 900]))) for _ in range(count)]


def counts(text, name="d", **flags):
    return {match.document: match.count for match in lmprep.search(name, text, **flags)}


def expected_counts(pattern, texts):
    return {n: count for n, text in enumerate(texts) if (count := len(list(re.finditer(pattern, text))))}


@pytest.mark.parametrize("format", ["megatron", "nanogpt", "llmc", "datatrove", "olmo", "parquet"])
def test_every_format_gives_the_documents_in_order(format):
    texts = seeded_texts()
    tokenize(texts, format=format, **({} if format in ("megatron", "nanogpt") else {"shard_tokens": 50_000}))
    expected = expected_counts("e if __n", texts)
    assert list(counts("e if __n", workers=2).items()) == list(expected.items())
    assert lmprep.search("d", "e if __n", count=True) == len(expected) > 40
    for limit in (0, 1, 39, 1000):
        assert list(counts("e if __n", limit=limit)) == list(expected)[:limit]
        assert lmprep.search("d", "e if __n", limit=limit, count=True) == min(limit, len(expected))


def test_texts_and_patterns_match_as_in_python():
    texts = [*seeded_texts(40), "", "猫é" * 5000 + "x\n" + "the a" * 3000]
    tokenize(texts)
    for text in ["aa", "猫É", '\n"', ".", " ", "absent", "THE É"]:
        assert counts(text) == expected_counts(re.escape(text), texts)
        assert counts(text, ignore_case=True) == expected_counts("(?i)" + re.escape(text), texts)
    patterns = [
        r"\d+",
        "a*",
        r"\b",
        "^$",
        "^the",
        "(?m)^t",
        r"(.)\1",
        "(?<=猫)é",
        ".*x",
        "(?s).*x",
        "|a",
        "猫.*?x",
    ]
    for pattern in patterns:
        assert counts(pattern, regex=True) == expected_counts(pattern, texts), pattern


def test_the_tool_prints_what_python_returns(tool):
    tokenize(["no", "猫" * 100 + 'x"\ty' + "é" * 100 + "x"])
    match = json.loads(tool("search d x").stdout)
    assert match == asdict(lmprep.search("d", "x")[0])
    assert (match["document"], match["count"]) == (1, 2)
    assert match["excerpt"] == "猫" * 60 + 'x"\ty' + "é" * 57
    assert tool("search d X --ignore-case --count").stdout == "1\n"
    assert tool("search d -- --absent").stdout == ""
    assert len(lmprep.search("d", "(?s).{3,}", regex=True)[0].excerpt) <= 260


def test_half_a_character_is_searched_as_decode_prints_it():
    half = lmprep.Tokenizer(MODELS / "gpt2.json").encode("猫")[:1].tolist()
    write_files(Path(), megatron_files("x", [[half]]))
    for flags in ({}, {"regex": True}):
        (match,) = lmprep.search("x", "\ufffd", tokenizer_model=MODELS / "gpt2.json", **flags)
        assert (match.excerpt, match.origin, match.metadata) == ("\ufffd", "x:1", {})


def test_both_sides_of_a_pair_are_searched_with_their_subwords_joined():
    write_files(Path(), {"t.de": "ein Ha@@ us\nnein\nHa@@ us\n", "t.en": "a house\nHa@@ us\nHa@@ us\n"})
    lmprep.preprocess(source_lang="de", target_lang="en", trainpref="t", destdir="d")
    assert counts("Haus") == {0: 1, 1: 1, 2: 2}
    assert counts("n Hau", "d/train.de-en.de") == {0: 1}
    with pytest.warns(lmprep.DataWarning, match="turns 'Ha@@ us' into 'Haus'"):
        assert list(counts("Ha@@ us")) == [0, 1, 2]


@pytest.mark.parametrize("impl", ["mmap", "lazy"])
def test_fairseqs_binary_formats_are_searched(impl):
    preprocess("a b\n\nb a b\n", dataset_impl=impl)
    assert counts("a b") == {0: 1, 2: 1}


def test_a_match_may_cross_the_edge_of_a_mask_but_not_of_a_text():
    write_files(Path(), {"in": '{"p": "one", "c": " two"}'})
    model = MODELS / "gpt2.json"
    lmprep.tokenize(input="in", tokenizer_model=model, output_prefix="p", prompt_key="p", completion_key="c")
    assert counts("ne tw", "p") == {0: 1}
    tokenize([["one", " two"], ["ne tw", "one two"]])
    assert counts("ne tw") == {1: 2}


@pytest.mark.parametrize("model", ["gpt2.json", "unigram.model"])
def test_subwords_of_a_model_are_joined(model):
    preprocess("nothing\nthe other thing is here\n", subword=MODELS / model)
    assert counts("her thing i") == {1: 1}


@pytest.mark.parametrize(
    ("model", "text"),
    [("bert.json", "The Cat"), ("bert.json", "cat's"), ("t5.json", "Cat\n\nand"), ("t5.json", "end\n")],
)
def test_a_text_that_the_tokenizer_changes_is_still_found(model, text):
    write_files(Path(), {"in": as_jsonl(["a dog", "see The Cat\n\nand the cat's end\n", "endless"])})
    lmprep.tokenize(
        input="in", tokenizer_model=MODELS / model, output_prefix="d/p", append_eod=model == "t5.json"
    )
    with pytest.warns(lmprep.DataWarning, match="so that is sought too"):
        assert list(counts(text)) == [1]
    assert counts("dog") == {0: 1}
    with pytest.warns(lmprep.DataWarning, match="matched against the text as decode prints it"):
        assert counts("d.g", regex=True) == {0: 1}


def test_unknown_characters_match_no_others():
    tokenize(["a \u0e01 b"], "t5.json")
    with pytest.warns(lmprep.DataWarning, match="into 'a <unk>', since it lacks"):
        assert counts("a \u0e02") == {}
    assert counts("<unk>") == {0: 1}


def test_the_cleaning_of_words_is_followed():
    preprocess("no\nThe  ﬁrst, 我们在北京大学学习\n", lowercase=True, normalize="nfkc", segment="words")
    for text in ["The  ﬁrst,", "京大学学"]:
        with pytest.warns(lmprep.DataWarning, match="sought too"):
            assert counts(text) == {1: 1}


def test_a_word_that_became_unk_is_reported():
    preprocess("common rare\ncommon\n", thresholdsrc=2)
    with pytest.warns(lmprep.DataWarning, match="the dictionary lacks 'rare'"):
        assert counts("rare") == {}
    assert counts("common") == {0: 1, 1: 1}
    preprocess("common rare\ncommon\n", overwrite=True)
    assert counts("absent") == {}


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [("", {}, "empty"), ("\udcff", {}, "not UTF-8"), ("(a", {"regex": True}, "missing closing parenthesis")],
)
def test_a_bad_text_is_refused(text, flags, message):
    with pytest.raises(lmprep.UsageError, match=message):
        lmprep.search("nowhere", text, **flags)


def test_backtracking_names_the_document_unless_the_limit_comes_first():
    tokenize(["aa", "b", "a" * 60 + "!"])
    with pytest.raises(lmprep.DataError, match="document 2: the pattern backtracks too much"):
        counts("(a|aa)+$", regex=True)
    assert counts("(a|aa)+$", regex=True, limit=1) == {0: 1}


def test_a_limit_leaves_the_rest_unread_and_a_whole_search_sees_damage():
    tokenize(seeded_texts())
    (data,) = Path("d").glob("*.bin")
    data.write_bytes(data.read_bytes()[:-4] + b"\1\0\1\0")
    assert lmprep.search("d", "a", limit=1, count=True) == 1
    with pytest.raises(lmprep.DataError, match="digest"):
        counts("a")


def test_a_closed_pipe_ends_the_search_quietly(build):
    preprocess("a b\n" * 50_000)
    command = [build / "bin/lmprep", "search", "d", "a"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", -signal.SIGPIPE)
