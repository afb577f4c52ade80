"""preprocess --subword with codes, and decode's way back."""

import json
import random
import shutil

import pytest
from learning import cases, reference
from support import ROOT, read_words

RECORDED = json.loads((ROOT / "tests/learning/recorded.json").read_text())
GERMAN = "der Bär fuhr über die Straße\nein Haus\n\ndie Häuser der Straße\n"
ENGLISH = "the bear crossed the street\na house\nnothing\nthe houses of the street\n"
GERMAN_CODES = reference.learn_codes(GERMAN, 20)
ENGLISH_CODES = reference.learn_codes(ENGLISH, 20)
PAIR = "preprocess -s de -t en --trainpref train"
ONE_SIDE = "preprocess --only-source --trainpref train"


def data_of(tool, folder):
    """Without manifests, which name the model."""
    return {name: content for name, content in tool.files(folder).items() if not name.endswith(".json")}


@pytest.fixture
def pair(lmprep):
    lmprep.write({"train.de": GERMAN, "train.en": ENGLISH, "de": GERMAN_CODES, "en": ENGLISH_CODES})
    return lmprep


@pytest.fixture
def wiki_codes(lmprep):
    lmprep.write({"wiki": cases.WIKI})
    lmprep("learn-bpe --type codes --input wiki --input-format lines --merges 2000 --output codes")
    return (lmprep.folder / "codes").read_text()


def test_the_text_is_that_of_apply_bpe(lmprep, wiki_codes):
    forms = cases.other_forms(wiki_codes)
    rows = wiki_codes.split("\n")[1:-1]
    same_as_second_version = {
        "fastBPE": "".join(f"{row} {9999 - at}\n" for at, row in enumerate(rows)),
        "from-windows": "\ufeff" + wiki_codes.replace("\n", "\r\n") + "\r\n",
        "0.2.0": wiki_codes.replace("0.2", "0.2.0", 1),
    }
    for name, codes in (forms | same_as_second_version).items():
        lmprep.write({"train": cases.APPLIED_TEXT, "codes": codes})
        lmprep(f"{ONE_SIDE} --subword codes --dataset-impl raw --destdir {name}")
        text = lmprep.files(name)["train.None-None"].decode()
        assert cases.digest(text) == RECORDED["applied"][name if name in forms else "0.2"], name


@pytest.mark.parametrize(
    "flags",
    ["--joined-dictionary", "--thresholdsrc 3 --nwordstgt 200", "--srcdict dict --kernel portable"],
)
def test_the_data_is_that_of_two_steps(lmprep, flags):
    codes = reference.learn_codes(cases.WIKI[:3000], 100)
    lines = cases.APPLIED_TEXT.split("\n")
    texts = {"train.de": lines, "train.en": lines[::-1], "valid.de": ["new ŵords"], "valid.en": ["the"]}
    lmprep.write({"codes": codes, "dict": "the 1\nt@@ 1\n"})
    for name, text in texts.items():
        lmprep.write({name: "\r\n".join(text), f"bpe/{name}": reference.apply_codes(codes, "\n".join(text))})
    lmprep(f"preprocess -s de -t en --trainpref bpe/train --validpref bpe/valid {flags} --destdir two")
    job = f"{PAIR} --validpref valid --subword codes {flags}"
    lmprep(f"{job} --destdir whole --workers 4 --oversubscribe")
    lmprep(f"cluster --shards 3 --local {job} --destdir shards")
    assert data_of(lmprep, "whole") == data_of(lmprep, "shards") == data_of(lmprep, "two")


@pytest.mark.parametrize("seed", range(8))
def test_merges_in_any_order(lmprep, seed):
    text = cases.random_lines(seed, ["a", "b", "</w>", "é"], lines=15) + "abab abab\n"
    header, *rows = reference.learn_codes(text, 25).splitlines()
    codes = "\n".join([header, *random.Random(seed).sample(rows, len(rows))])
    lmprep.write({"train": text, "codes": codes})
    lmprep(f"{ONE_SIDE} --subword codes --destdir out")
    expected = reference.apply_codes(codes, text).splitlines()
    assert read_words(lmprep.folder / "out") == [" ".join(line.split()) for line in expected]


@pytest.mark.parametrize(
    ("flags", "source", "target"),
    [
        ("--subword-src de --subword-tgt en", GERMAN_CODES, ENGLISH_CODES),
        ("--subword de --subword-tgt en --joined-dictionary", GERMAN_CODES, ENGLISH_CODES),
        ("--subword-tgt de", None, GERMAN_CODES),
    ],
    ids=["both", "override", "one"],
)
def test_each_side_has_its_own_model(pair, flags, source, target):
    assert "--subword" not in pair(f"{PAIR} {flags} --destdir out").stderr
    for language, text, codes in (("de", GERMAN, source), ("en", ENGLISH, target)):
        words = read_words(pair.folder / "out", f"train.de-en.{language}", f"dict.{language}.txt")
        assert words == (reference.apply_codes(codes, text) if codes else text).splitlines()


def test_a_split_with_other_codes_is_noticed(pair):
    pair(f"{PAIR} --subword de --destdir out")
    again = "preprocess -s de -t en --validpref train --srcdict out/dict.de.txt --tgtdict out/dict.en.txt"
    assert "another --subword" not in pair(f"{again} --subword-src de --subword-tgt de --destdir out").stderr
    assert "another --subword" in pair(f"{again} --subword-src de --subword-tgt en --destdir out").stderr


@pytest.mark.parametrize(
    ("codes", "words"),
    [
        ("#version: 0.2\n", "no merges"),
        ("#version: 0.3\na b\n", "codes:1:"),
        ("#version: 0.2\na b\nab\n", "codes:3:"),
        ("a b\n\nb c\n", "codes:2:"),
        ("a b 5\nb c\n", "codes:2:"),
        (b"a b\nb \xff\n", "codes:2:"),
        ("#version: 0.2\nĠ t\nh e\n", "byte-level"),
        (", 100\nthe 20\n", "--srcdict"),
    ],
)
def test_bad_codes(lmprep, codes, words):
    lmprep.write({"train": "a b\n", "codes": codes})
    lmprep.fails(f"{ONE_SIDE} --subword codes --destdir out", words)
    assert not lmprep.files()


def test_misplaced_models(pair):
    pair.fails("tokenize --input train.de --tokenizer-model de --output-prefix p", "preprocess --subword")
    pair.fails(f"{ONE_SIDE} --subword-tgt en", "--only-source", status=2)
    pair.fails("preprocess --trainpref train --subword-src de", "two languages", status=2)


def test_a_pair_is_printed_side_by_side(pair):
    pair.write({"train.align": "0-0\n0-0\n\n0-0\n"})
    pair("preprocess -s en -t de --trainpref train --subword de --align-suffix align --destdir out")
    rows = [f"{en}\t{de}" for en, de in zip(ENGLISH.splitlines(), GERMAN.splitlines(), strict=True)]
    assert pair("decode out/train --remove-bpe").stdout.splitlines() == rows
    assert pair("decode out/train.en-de --remove-bpe --range 1:3").stdout.splitlines() == rows[1:3]
    for flags in ("", "--ids"):
        sides = [pair(f"decode out/train.en-de.{side} {flags}").stdout.splitlines() for side in ("en", "de")]
        both = pair(f"decode out/train {flags}").stdout.splitlines()
        assert both == list(map("\t".join, zip(*sides, strict=True)))
    pair.fails("decode out/train --remove-bpe --ids", "--ids", status=2)


def test_long_sides_and_uneven_ones(pair):
    long = " ".join(["Straße"] * 40000)
    pair.write({"train.de": f"a\n{long}\nb\n", "train.en": f"{long}\nc\n{long}\n", "short.en": "a\n"})
    pair(f"{PAIR} --subword en --destdir out")
    expected = f"a\t{long}\n{long}\tc\nb\t{long}\n"
    assert pair("decode out/train --remove-bpe").stdout == expected
    assert pair("decode out/train").stdout.replace("@@ ", "") == expected
    pair("preprocess -s en --only-source --trainpref short --srcdict out/dict.en.txt --destdir short")
    for path in (pair.folder / "out").glob("train.de-en.en*"):
        path.unlink()
    for suffix in ("bin", "idx"):
        shutil.copy(
            pair.folder / f"short/train.en-None.en.{suffix}", pair.folder / f"out/train.de-en.en.{suffix}"
        )
    pair.fails("decode out/train", "no pair")


@pytest.mark.parametrize("model", ["codes", "fallback.model", "gpt2.json"])
def test_remove_bpe_gives_the_text_back(lmprep, model):
    lmprep.write({"train": GERMAN + "猫 12\n"})
    lmprep.write({model: GERMAN_CODES if model == "codes" else (cases.MODELS / model).read_bytes()})
    lmprep(f"{ONE_SIDE} --subword {model} --destdir out")
    assert lmprep("decode out/train").stdout != GERMAN + "猫 12\n"
    assert lmprep("decode out/train --remove-bpe").stdout == GERMAN + "猫 12\n"
    (lmprep.folder / model).rename(lmprep.folder / f"moved-{model}")
    flags = ""
    if model == "gpt2.json":
        lmprep.fails("decode out/train --remove-bpe", "--tokenizer-model")
        flags = f"--tokenizer-model moved-{model}"
    assert lmprep(f"decode out/train --remove-bpe {flags}").stdout == GERMAN + "猫 12\n"
