"""No reader goes on with a lost mask, with the wrong words, or with held-out text."""

import json
import os
import shutil
from pathlib import Path

import lmprep
import pytest
from subwords.texts import PROSE, as_jsonl
from support import ROOT, write_files

MODELS = ROOT / "tests/subwords/models"
READERS = [
    lmprep.Dataset,
    lambda name: lmprep.PackedLoader(name, sequence_length=4),
    lambda name: lmprep.TokenLoader(name, sequence_length=2),
    lmprep.LanguageModelLoader,
    lmprep.inspect,
    lambda name: lmprep.merge([name], "merged/x"),
    lambda name: lmprep.select([name], "selected/x"),
]


def decoded(tool, arguments):
    return [json.loads(line)["text"] for line in tool(f"decode {arguments}").stdout.splitlines()]


def swapped_model():
    model = json.loads((MODELS / "gpt2.json").read_text())
    words = model["model"]["vocab"]
    words["a"], words["b"] = words["b"], words["a"]
    return json.dumps(model)


@pytest.mark.parametrize("damage", ["cut", "empty", "lost mask", "lost mask and longer ids"])
def test_a_damaged_manifest_or_a_lost_mask_stops_every_reader(tool, damage):
    with lmprep.Writer("x", layout="megatron") as writer:
        writer.add([5, 6, 7, 8], [0, 0, 1, 1])
    os.remove("x.mask")
    if damage in ("cut", "empty"):
        os.truncate(".lmprep/x.json", 100 if damage == "cut" else 0)
    if damage == "lost mask and longer ids":
        os.truncate("x.bin", 64)
    cause = "manifest is damaged" if damage in ("cut", "empty") else "loss mask is missing"
    for read in READERS:
        with pytest.raises(lmprep.Error, match=cause):
            read("x")
    for command in ("decode x --ids", "verify x"):
        tool.fails(command, cause)


def test_an_empty_document_decodes_as_a_string(tool):
    write_files(Path(), {"in": as_jsonl(["one", ""])})
    tool(f"tokenize --input in --tokenizer-model {MODELS}/gpt2.json --output-prefix a")
    assert decoded(tool, "a_text_document") == ["one", ""]


@pytest.mark.parametrize(
    "flags", ["--tokenizer-model models/t.json", "--vocab-file models/v.json --merge-file models/m.txt"]
)
def test_a_moved_project_finds_its_tokenizer(tool, flags):
    pair = {"models/v.json": '{"<|endoftext|>": 0, "a": 1, "b": 2, "ab": 3}', "models/m.txt": "a b\n"}
    files = {"in": as_jsonl(["abba"]), "models/t.json": (MODELS / "gpt2.json").read_text()} | pair
    write_files(Path("old"), files)
    tool.folder /= "old"
    tool(f"tokenize --input in {flags} --output-prefix data/deep/a")
    tool.folder = tool.folder.parent
    os.renames("old", "elsewhere/new")
    write_files(Path("elsewhere/new/data"), {"t.json": swapped_model()})
    prefix = "elsewhere/new/data/deep/a_text_document"
    assert decoded(tool, prefix) == ["abba"]
    dataset = lmprep.Dataset(prefix)
    assert dataset.tokenizer.decode(dataset[0]) == "abba"
    tool(f"select {prefix} --dedup near --dry-run")


def test_another_tokenizer_is_refused(tool):
    original = (MODELS / "gpt2.json").read_text()
    write_files(Path(), {"in": as_jsonl(["a b"]), "t.json": original, "same.json": original + "\n"})
    write_files(Path(), {"swapped.json": swapped_model()})
    tool("tokenize --input in --tokenizer-model t.json --output-prefix a")
    for command in ("decode", "inspect", "verify"):
        tool.fails(f"{command} a_text_document --tokenizer-model swapped.json", "another tokenizer")
        assert not tool(f"{command} a_text_document --tokenizer-model same.json").stderr
    os.remove("t.json")
    tool.fails(f"decode a_text_document --tokenizer-model {MODELS}/bert.json", "was made with one of")
    assert "other files" in tool("decode a_text_document --tokenizer-model same.json").stderr


def test_another_dictionary_is_refused(tool):
    write_files(Path(), {"text": "a b\n", "other": "b 1\na 1\n", "longer": "a 7\nb 7\nc 1\n"})
    tool("--only-source --trainpref text --destdir out")
    for command in ("decode", "inspect", "verify"):
        tool.fails(f"{command} out/train --dict other", "other: error: this is not the dictionary")
        tool.fails(f"{command} out/train --task legacy_masked_lm", "leave out --task", status=2)
    assert tool("decode out/train --dict longer").stdout == "a b\n"


def test_tokenizers_of_one_size_are_compared_by_their_tokens(tool):
    write_files(Path(), {"in": as_jsonl(["ab"]), "m.txt": "", "one/merges.txt": "", "other/merges.txt": ""})
    for name, (a, b) in {"v.json": (1, 2), "one/vocab.json": (1, 2), "other/vocab.json": (2, 1)}.items():
        write_files(Path(), {name: json.dumps({"<|endoftext|>": 0, "a": a, "b": b})})
    write_files(Path(), {"one/tokenizer_config.json": "{}"})
    tool("tokenize --input in --vocab-file v.json --merge-file m.txt --output-prefix pair")
    for name in ("one", "other"):
        tool(f"tokenize --input in --tokenizer-model {name} --output-prefix {name}")
    assert not tool("merge pair_text_document one_text_document --output x").stderr
    with pytest.raises(lmprep.DataError, match="tokenizer differs"):
        lmprep.Dataset(["pair_text_document", "other_text_document"])


def test_one_dictionary_does_not_join_two_subword_models(tool):
    write_files(Path(), {"text": "a b\n", "swapped.json": swapped_model()})
    shutil.copy(MODELS / "gpt2.json", "t.json")
    tool("--only-source --trainpref text --subword t.json --destdir a")
    tool("--only-source --trainpref text --subword swapped.json --srcdict a/dict.txt --destdir b")
    tool.fails("merge a/train b/train --output out/train", "another --subword")


def test_a_glob_does_not_train_on_what_was_held_out(tool):
    write_files(Path(), {"in": as_jsonl([f"{n} {PROSE[0]}" for n in range(30)])})
    tool(f"tokenize --input in --tokenizer-model {MODELS}/gpt2.json --valid-fraction 0.3 --output-prefix a/p")
    files = sorted(str(path) for path in Path("a").glob("*.bin"))
    for command in ("merge", "select"):
        tool.fails([command, *files, "--output", "out/x"], "one was held out")
    for loader in (lmprep.TokenLoader, lmprep.PackedLoader):
        with pytest.raises(lmprep.DataError, match="one was held out"):
            loader(files, sequence_length=4)
    assert not tool(["select", *files, "--valid-fraction", "0.5", "--output", "out/x"]).stderr
