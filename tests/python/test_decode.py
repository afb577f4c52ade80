"""lmprep.decode, and the ranges of the pass that it shares with the command."""

import json
import os
import random
from array import array
from pathlib import Path

import lmprep
import pytest
from subwords.layouts import megatron_files
from subwords.texts import as_jsonl
from support import ROOT, write_files

MODEL = ROOT / "tests/subwords/models/gpt2.json"


def tokenize(texts, **flags):
    write_files(Path(), {"in": as_jsonl(texts)})
    lmprep.tokenize(
        **{"input": "in", "tokenizer_model": MODEL, "output_prefix": "d/p", "append_eod": True} | flags
    )


@pytest.mark.filterwarnings("ignore:.*nanotron")
@pytest.mark.parametrize("format", ["megatron", "nanogpt", "llmc", "datatrove", "olmo", "parquet"])
def test_any_range_gives_those_texts(format):
    dice = random.Random(format)
    texts = [f'{n} "é\\\n' + "word " * dice.choice([1, 9, 900]) for n in range(150)]
    tokenize(texts, format=format, **({} if format in ("megatron", "nanogpt") else {"shard_tokens": 50_000}))
    assert lmprep.decode("d/p", workers=2) == texts
    ranges = [(0, 0), (149, 999), (150, None), (70, None)]
    for begin, end in ranges + [sorted(dice.sample(range(151), 2)) for _ in range(4)]:
        assert lmprep.decode("d/p", begin=begin, end=end) == texts[begin:end]
    with pytest.raises(lmprep.UsageError, match="begins after the 150"):
        lmprep.decode("d/p", begin=151)


def test_pairs_and_several_texts_are_tuples():
    write_files(Path(), {"t.de": "Ha@@ us\n\n", "t.en": "hou@@ se\nno\n"})
    lmprep.preprocess(source_lang="de", target_lang="en", trainpref="t", destdir="bin")
    assert lmprep.decode("bin") == [("Ha@@ us", "hou@@ se"), ("", "no")]
    assert lmprep.decode("bin/train.de-en.de", remove_bpe=True) == ["Haus", ""]
    tokenize([["one", "two"], "", "three"])
    assert lmprep.decode("d") == [("one", "two"), "", "three"]


def test_a_mask_is_marked_unless_that_is_declined():
    write_files(Path(), {"in": '{"p": "one", "c": " two"}'})
    lmprep.tokenize(input="in", tokenizer_model=MODEL, output_prefix="p", prompt_key="p", completion_key="c")
    assert lmprep.decode("p") == ["one⟦ two<|endoftext|>⟧"]
    assert lmprep.decode("p", no_marks=True) == ["one two"]


def test_json_has_every_character_at_every_offset(tool):
    dice = random.Random(1)
    alphabet = [*map(chr, range(128)), "é", "猫", "⟦", *["plain words "] * 30]
    texts = ["".join(dice.choices(alphabet, k=size)) for size in [*range(1, 60), 3000]] + ["\1" * 5000]
    tokenize(texts)
    assert [json.loads(line)["text"] for line in tool("decode d/p").stdout.split("\n")[:-1]] == texts


@pytest.mark.filterwarnings("error")
def test_rows_without_recorded_origins_name_their_dataset(tool):
    encode = lmprep.Tokenizer(MODEL).encode
    documents = [["a\n\u2028"], [], ["b", "猫"]]
    write_files(Path(), megatron_files("x", [[encode(text).tolist() for text in row] for row in documents]))
    texts = ["a\n\u2028", "", ["b", "猫"]]
    expected = [{"text": text, "origin": f"x:{n}", "metadata": {}} for n, text in enumerate(texts, 1)]
    assert lmprep.decode("x", origins=True, tokenizer_model=MODEL) == expected
    assert lmprep.decode("x", begin=2, origins=True, tokenizer_model=MODEL) == expected[2:]
    printed = tool(f"decode x --origins --tokenizer-model {MODEL}")
    assert list(map(json.loads, printed.stdout.split("\n")[:-1])) == expected
    assert "exactly" not in printed.stderr


@pytest.mark.parametrize(
    ("model", "text", "change"),
    [
        ("bert.json", "The", "capitals"),
        ("bert.json", "a-a", "the spaces around punctuation"),
        ("t5.json", "a\na", "white space"),
        ("t5.json", "\u0e01", "what its vocabulary lacks"),
        ("qwen.json", "e\u0301", "the Unicode form"),
        ("llama2.json", "a\u2581a", "any \u2581 into a space"),
    ],
)
def test_an_export_warns_of_a_tokenizer_that_changes_text(model, text, change):
    tokenize([text], tokenizer_model=MODEL.with_name(model), append_eod=False)
    with pytest.warns(lmprep.DataWarning, match=f"may not come back exactly.*{change}"):
        (row,) = lmprep.decode("d", origins=True)
    assert row["text"] != text


def test_an_export_of_pairs_has_both_sides():
    write_files(Path(), {"t.de": "Ha@@ us\n", "t.en": 'A  "hou@@ se\n'})
    lmprep.preprocess(source_lang="de", target_lang="en", trainpref="t", destdir="bin", lowercase=True)
    with pytest.warns(lmprep.DataWarning, match="changed capitals and white space"):
        (row,) = lmprep.decode("bin", origins=True, remove_bpe=True)
    assert row == {"text": ["haus", 'a "house'], "origin": "t.de:1", "metadata": {}}


@pytest.mark.parametrize("format", ["megatron", "olmo", "parquet"])
def test_an_export_names_the_records_that_a_shuffle_has_kept(format):
    records = [
        {"text": f"page {n % 40}" + " é" * (n % 40 * 99), "url": f'"{n}"\n', "n": [n]} for n in range(60)
    ]
    write_files(Path(), {"in": "".join(json.dumps(record) + "\n" for record in records)})
    lmprep.tokenize(input="in", tokenizer_model=MODEL, output_prefix="p", append_eod=True, keep=["url", "n"])
    lmprep.select("p", output="d/q", dedup="exact", shuffle=True, format=format, shard_tokens=40_000)
    rows = lmprep.decode("d", origins=True)
    expected = [
        {"text": record.pop("text"), "origin": f"in:{line}", "metadata": record}
        for line, record in enumerate(records[:40], 1)
    ]
    assert sorted(rows, key=lambda row: row["metadata"]["n"]) == expected != rows
    assert lmprep.decode("d", origins=True, begin=31, end=35) == rows[31:35]
    found = [(match.document, match.origin, match.metadata) for match in lmprep.search("d", "ge 3")]
    assert found == [
        (n, row["origin"], row["metadata"]) for n, row in enumerate(rows) if "ge 3" in row["text"]
    ]


def test_half_a_character_is_replaced():
    half = lmprep.Tokenizer(MODEL).encode("猫")[:1].tolist()
    write_files(Path(), megatron_files("x", [[half]]))
    assert lmprep.decode("x", tokenizer_model=MODEL) == ["\ufffd"]


def test_a_file_without_a_delimiter_is_one_line_of_ids(tool):
    ids = list(range(40_000))
    write_files(Path(), {"val.bin": array("H", ids).tobytes()})
    line = " ".join(map(str, ids))
    assert tool("decode val --ids").stdout == line + "\n"
    with pytest.warns(lmprep.DataWarning, match="as one document"):
        assert lmprep.decode("val", ids=True) == [line]


def test_a_delimiter_within_a_document_casts_doubt_on_an_index_without_a_digest():
    write_files(Path(), megatron_files("x", [[[5, 0]], [[6, 0], [7, 0]]]))
    with pytest.warns(lmprep.DataWarning, match="document 1 goes on after a delimiter"):
        lmprep.decode("x", tokenizer_model=MODEL)


def test_a_word_with_sentencepieces_mark_does_not_make_all_words_pieces():
    line = " ".join(f"w{n}" for n in range(200)) + " \u2581x"
    lmprep.preprocess(texts=[line], only_source=True, destdir="bin")
    assert lmprep.decode("bin", remove_bpe=True) == [line]


def test_a_moved_project_finds_its_subword_tokenizer(monkeypatch):
    write_files(Path("old"), {"text": "one two\n", "models/t.json": MODEL.read_text()})
    monkeypatch.chdir("old")
    lmprep.preprocess(trainpref="text", only_source=True, subword="models/t.json", destdir="bin")
    monkeypatch.chdir("..")
    os.rename("old", "new")
    assert lmprep.decode("new/bin", remove_bpe=True) == ["one two"]
    lmprep.select(["new/bin"], "out/train", dedup="near")
