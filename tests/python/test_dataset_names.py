"""A name means the same rows to every command, to Dataset and to the loaders."""

import json
import os
import pickle
import shutil
from pathlib import Path

import lmprep
import pytest
from subwords.texts import as_jsonl
from support import ROOT, read_ids, write_files

MODEL = ROOT / "tests/subwords/models/gpt2.json"
ROWS = 12
TEXTS = [f"row {n} of the text" for n in range(ROWS)]
TOKENIZE = f"tokenize --input in --append-eod --tokenizer-model {MODEL}"
WORDS = "preprocess --only-source --trainpref text"
KEEP = "cluster --shards 3 --local --keep-shards"
CUT = "--shard-tokens 50"

# A job, and the names of its training data.
NAMES = {
    f"{WORDS} --validpref short --destdir d": "d d/ d/train d/train.bin d/train.idx",
    f"{KEEP} {WORDS} --destdir d": "d d/train d/train.bin",
    f"{TOKENIZE} --output-prefix d/p": "d d/p d/p_text_document d/p_text_document.idx",
    f"{TOKENIZE} --output-prefix d/p --json-keys raw_text": "d/p",
    f"{KEEP} {TOKENIZE} --output-prefix d/p": "d d/p d/p_text_document",
    f"{TOKENIZE} --format nanogpt --output-prefix d/p": "d d/p d/p_train d/p_train.bin",
    f"{TOKENIZE} --format olmo {CUT} --output-prefix d/p": "d d/p d/p_train",
    f"{TOKENIZE} --format datatrove {CUT} --output-prefix d/": "d d/ d/train",
    f"{TOKENIZE} --format datatrove --output-prefix d/p": "d/p d/p_train_00000_unshuffled.ds.index",
}


@pytest.fixture(autouse=True)
def texts(in_own_folder):
    records = "".join(json.dumps({"text": text, "raw_text": text}) + "\n" for text in TEXTS)
    lines = "".join(text + "\n" for text in TEXTS)
    write_files(
        Path(), {"in": records, "text": lines, "short": "row\n", "t.de": lines, "t.en": lines.upper()}
    )


def surveyed(reports):
    """verify and inspect show all of a folder, with its validation set."""
    return sum(report.sentences for report in reports if not report.prefix.endswith("valid"))


def loaded(batches, key):
    return sum(len(batch[key]) for batch in batches)


def rows_by_reader(tool, name):
    lmprep.select([name], "selected/x", overwrite=True, format="megatron")
    rows = {
        "verify": surveyed(lmprep.verify(name)),
        "inspect": surveyed(lmprep.inspect(name)),
        "decode": len(tool(["decode", name]).stdout.splitlines()),
        "select": len(lmprep.Dataset("selected/x")),
        "Dataset": len(lmprep.Dataset(name)),
        "PackedLoader": lmprep.PackedLoader(name, sequence_length=99).report.documents,
        "LanguageModelLoader": loaded(
            lmprep.LanguageModelLoader(name, sample_break_mode="eos").epoch(1), "id"
        ),
    }
    if lmprep.Dataset(name).layout in ("mmap", "megatron"):
        rows["merge"] = lmprep.merge([name], "merged/x", overwrite=True).sentences
    return rows


@pytest.mark.parametrize("job", NAMES, ids=range(len(NAMES)))
def test_every_name_gives_every_reader_all_rows(tool, job):
    tool(job)
    for name in NAMES[job].split():
        rows = rows_by_reader(tool, name)
        assert rows == dict.fromkeys(rows, ROWS), name
        samples = lmprep.TokenLoader(name, sequence_length=1).samples
        assert len(samples) == lmprep.Dataset(name).tokens - 1, name


@pytest.mark.parametrize(("flags", "other"), [("megatron", "p_valid"), ("datatrove", "p_val")])
def test_an_output_prefix_leaves_out_what_was_held_out(tool, flags, other):
    tool(f"{TOKENIZE} --format {flags} --valid-fraction 0.4 --output-prefix d/p")
    held_out = len(lmprep.Dataset(f"d/{other}"))
    rows = rows_by_reader(tool, "d/p")
    assert held_out and rows == dict.fromkeys(rows, ROWS - held_out)


def test_parquet_has_the_same_names_beside_its_input(tool, arrow_module):
    import pyarrow
    import pyarrow.parquet

    os.mkdir("d")
    pyarrow.parquet.write_table(pyarrow.table({"text": TEXTS}), "d/p.parquet")
    tool(f"tokenize --input d/p.parquet --tokenizer-model {MODEL} --format parquet {CUT} --output-prefix d/p")
    for name in ("d", "d/p", "d/p_train"):
        assert tool(f"decode {name}").stdout == as_jsonl(TEXTS)
        assert surveyed(lmprep.verify(name)) == ROWS
        assert f"In: {ROWS:,} rows" in tool(f"select {name} --dry-run").stdout


@pytest.mark.filterwarnings("ignore:.*one side of a pair")
def test_a_pair_in_shards(tool):
    tool(f"{KEEP} preprocess -s de -t en --trainpref t --destdir d")
    for name in ("d", "d/train", "d/train.de-en"):
        assert tool(f"decode {name}").stdout.splitlines() == [f"{text}\t{text.upper()}" for text in TEXTS]
        assert surveyed(lmprep.verify(name)) == surveyed(lmprep.inspect(name)) == 2 * ROWS
        assert f"In: {ROWS:,} rows" in tool(f"select {name} --dry-run").stdout
        assert loaded(lmprep.TranslationLoader(name).epoch(1), "id") == ROWS
        with pytest.raises(lmprep.UsageError, match="name one of its sides"):
            lmprep.Dataset(name)
    rows = rows_by_reader(tool, "d/train.de-en.en")
    assert rows == dict.fromkeys(rows, ROWS)


@pytest.mark.parametrize(
    ("job", "names"),
    [
        (f"{WORDS} --destdir d", "d/train d/train1"),
        (f"{WORDS} --destdir d", "./d/train2.bin d/train"),
        (f"{WORDS} --destdir d", "d/train d/train1 d/train2"),
        (f"{TOKENIZE} --output-prefix d/p", "d/p d/p_text_document_000001"),
        (f"{TOKENIZE} --output-prefix d/p", "d d/p_text_document_000000 d/p_text_document_000001"),
    ],
)
def test_a_shard_that_is_also_named_counts_once(tool, job, names):
    tool(f"{KEEP} {job}")
    whole = [ids.tolist() for ids in lmprep.Dataset("d")]
    assert len(whole) == ROWS
    for command in ("merge", "select"):
        tool(f"{command} {names} --output {command}/x")
        assert [ids.tolist() for ids in lmprep.Dataset(f"{command}/x")] == whole
    assert len(lmprep.Dataset(names.split())) == ROWS
    assert lmprep.PackedLoader(names.split(), sequence_length=99).report.documents == ROWS
    blended = 3 if "d/train2" in names.split() else 1  # each gives one sample fewer than it has tokens
    samples = lmprep.TokenLoader(names.split(), sequence_length=1).samples
    assert len(samples) == sum(map(len, whole)) - blended


def test_shards_that_are_all_named_keep_their_order_and_weights(tool):
    tool(f"{KEEP} {WORDS} --destdir d")
    names = ["d/train2", "d/train", "d/train1"]
    lmprep.merge(names, "out/x")
    assert read_ids("out/x") == [ids for name in names for ids in read_ids(name)]
    lmprep.TokenLoader(dict.fromkeys(names, 1), sequence_length=2, num_samples=9)
    with pytest.raises(lmprep.UsageError, match="one weight"):
        lmprep.TokenLoader(dict.fromkeys(names[:2], 1), sequence_length=2, num_samples=9)


def test_combine_decides_for_dataset_and_fairseqs_loaders(tool):
    tool(f"{KEEP} {WORDS} --destdir d")
    first = len(read_ids("d/train"))
    assert len(pickle.loads(pickle.dumps(lmprep.Dataset("d/train", combine=False)))) == first < ROWS
    loader = lmprep.LanguageModelLoader("d", sample_break_mode="eos", combine=False)
    assert loaded(loader.epoch(1), "id") == first

    shutil.rmtree("d/.lmprep")
    assert (len(lmprep.Dataset("d/train")), len(lmprep.Dataset("d/train", combine=True))) == (first, ROWS)
    rows = rows_by_reader(tool, "d/train") | {"Dataset": ROWS}
    assert rows == dict.fromkeys(rows, ROWS)


@pytest.mark.parametrize("lost", ["train", "train1", "train2"])
def test_a_lost_shard_stops_every_reader(tool, lost):
    tool(f"{KEEP} {WORDS} --destdir d")
    for suffix in ("bin", "idx"):
        os.remove(f"d/{lost}.{suffix}")
    for command in ("verify d", "inspect d"):
        tool.fails(command, f"d/{lost}: error: this shard is missing")
    for command in ("decode d/train", "merge d/train --output out/x", "select d --output out/x"):
        tool.fails(command)
    with pytest.raises(FileNotFoundError):
        lmprep.Dataset("d/train")


def test_a_name_of_several_datasets_lists_them(tool):
    tool(f"{TOKENIZE} --json-keys text raw_text --format olmo --output-prefix d/p")
    tool(f"{TOKENIZE} --format olmo --output-prefix d/p_en")
    assert surveyed(lmprep.verify("d/p")) == 2 * ROWS
    tool.fails("decode d/p", "name one of p_raw_text_train, p_text_train")
    tool.fails("decode d", "this folder holds p_en_train, p_raw_text_train")
    tool(f"{TOKENIZE} --output-prefix d")
    tool.fails("decode d", "both a folder", status=2)


def test_dated_datasets_are_no_shards(tool):
    tool(f"{WORDS} --destdir d")
    for date in ("202401", "202403"):
        lmprep.merge(["d/train"], f"dated/web_{date}")
    assert not tool("verify dated").stderr


def test_a_folders_validation_set_is_not_its_training_split(tool):
    tool(f"{WORDS} --destdir d")
    lmprep.merge(["d/train"], "only/valid")
    with pytest.raises(FileNotFoundError, match="only/train: no such dataset"):
        lmprep.LanguageModelLoader("only")


def test_a_slice_is_a_list_of_sentences():
    with lmprep.Writer("x") as writer:
        writer.extend([[4], [5, 6], [7]], masks=[[1], [0, 1], [0]])
    dataset = lmprep.Dataset("x")
    assert [ids.tolist() for ids in dataset[1:99]] == [[5, 6], [7]]
    assert [mask.tolist() for mask in dataset.mask(slice(None, None, -2))] == [[0], [1]]
    assert dataset[2:1] == []
