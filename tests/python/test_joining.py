"""What Dataset and the loaders join, and what they refuse to."""

import os
import pickle
from pathlib import Path

import lmprep
import numpy as np
import pytest
from subwords.layouts import megatron_files, read_texts
from subwords.texts import PROSE, as_jsonl
from support import ROOT, read_ids, write_files

MODELS = ROOT / "tests/subwords/models"
TOKENIZE = f"tokenize --input in --append-eod --tokenizer-model {MODELS}/gpt2.json"
KEEP = "cluster --shards 3 --local --keep-shards"


@pytest.fixture(autouse=True)
def texts(in_own_folder):
    lines = "".join(f"w{n} w{n % 3}\n" for n in range(9))
    write_files(Path(), {"in": as_jsonl(PROSE[:6]), "t.de": lines, "t.en": lines.upper()})


def as_lists(dataset):
    return [ids.tolist() for ids in dataset]


def test_all_kept_megatron_shards_are_taken(tool):
    tool(f"{TOKENIZE} --output-prefix whole/p")
    tool(f"{KEEP} {TOKENIZE} --output-prefix kept/p")
    whole = read_texts("whole/p_text_document")
    assert as_lists(lmprep.Dataset("kept/p_text_document")) == whole
    assert as_lists(lmprep.Dataset("kept/p_text_document_000000", combine=True)) == whole
    assert len(lmprep.Dataset("kept/p_text_document_000000")) < len(whole)
    loader = lmprep.LanguageModelLoader("kept", split="p_text_document", pad=1, eos=0)
    assert sum(batch["ntokens"] for batch in loader.epoch(1)) == sum(map(len, whole))


def test_all_kept_pair_shards_are_taken(tool):
    tool("-s de -t en --trainpref t --destdir whole")
    tool(f"{KEEP} preprocess -s de -t en --trainpref t --destdir kept")
    assert as_lists(lmprep.Dataset("kept/train.de-en.en", combine=True)) == read_ids("whole/train.de-en.en")
    assert sum(batch["nsentences"] for batch in lmprep.TranslationLoader("kept").epoch(1)) == 9
    for path in Path("kept").glob("train1.*"):
        path.unlink()
    with pytest.raises(lmprep.Error, match="shard is missing"):
        lmprep.Dataset("kept/train.de-en.en", combine=True)
    with pytest.raises(lmprep.Error, match="shard is missing"):
        lmprep.TranslationLoader("kept")


def test_shards_with_different_dictionaries_are_refused(tool):
    tool("--only-source --trainpref t.de --destdir a")
    tool("--only-source --trainpref t.en --destdir b")
    tool("--only-source --trainpref t.en --srcdict a/dict.txt --destdir c")
    assert len(lmprep.Dataset(["a/train", "c/train"])) == 18
    with pytest.raises(lmprep.DataError, match="dictionary differs"):
        lmprep.Dataset(["a/train", "b/train"])
    for name in ("{}.bin", "{}.idx", ".lmprep/{}.json"):
        os.rename("b/" + name.format("train"), "a/" + name.format("train1"))
    with pytest.raises(lmprep.DataError, match="dictionary differs"):
        lmprep.LanguageModelLoader("a")


def test_a_doubt_is_a_warning(tool):
    tool("--only-source --trainpref t.de --destdir a")
    tool("--only-source --trainpref t.de --srcdict a/dict.txt --lowercase --destdir b")
    with pytest.warns(lmprep.DataWarning, match="lowercase"):
        assert len(lmprep.Dataset(["a/train", "b/train"])) == 18


def test_a_loaders_eos_must_be_the_delimiter(tool):
    tool(f"{TOKENIZE} --output-prefix out/p")
    with pytest.raises(lmprep.DataError, match="eos is 2, but the dataset's delimiter is 0"):
        lmprep.LanguageModelLoader("out", split="p_text_document", pad=1, eos=2)


def test_a_state_does_not_resume_on_reordered_data_of_equal_lengths():
    sentences = [[4 + n, 2] for n in range(8)]
    for folder, order in {"a": sentences, "same": sentences, "b": sentences[::-1]}.items():
        with lmprep.Writer(f"{folder}/train", vocab_size=20) as writer:
            writer.extend(order)
    first, same, other = (
        lmprep.LanguageModelLoader(folder, tokens_per_sample=2, max_tokens=2) for folder in ("a", "same", "b")
    )
    next(iter(first.epoch(1)))
    same.load_state_dict(first.state_dict())
    assert len(same.epoch(1)) == 7
    with pytest.raises(lmprep.DataError, match="other batches"):
        other.load_state_dict(first.state_dict())


def test_complete_doc_follows_megatrons_documents():
    write_files(Path(), megatron_files("train", [[[5, 6], [7]], [[8]], [], [[9, 10, 11], [12, 13]]]))
    loader = lmprep.LanguageModelLoader(
        ".", sample_break_mode="complete_doc", tokens_per_sample=4, max_sentences=1, pad=1, eos=0
    )
    samples = sorted(batch["target"][0].tolist() for batch in loader.epoch(1))
    assert samples == [[5, 6, 7], [8], [9, 10, 11], [12, 13]]


def test_a_flat_file_is_divided_by_the_delimiter():
    np.array([5, 6, 0, 7, 0, 8], "uint16").tofile("val.bin")
    assert as_lists(lmprep.Dataset("val")) == [[5, 6, 0, 7, 0, 8]]
    dataset = pickle.loads(pickle.dumps(lmprep.Dataset("val", delimiter=0)))
    assert (dataset.layout, as_lists(dataset)) == ("nanogpt", [[5, 6, 0], [7, 0], [8]])


def test_a_document_reaches_across_llmcs_shards(tool):
    tool(f"{TOKENIZE} --output-prefix whole/p")
    tool(f"{TOKENIZE} --output-prefix out/p --format llmc --shard-tokens 7")
    dataset = lmprep.Dataset("out/p_train")
    documents = [[i for s in dataset.document(n) for i in dataset[s]] for n in range(dataset.documents)]
    assert documents == [[0, *ids[:-1]] for ids in read_texts("whole/p_text_document")]


@pytest.mark.parametrize("family", ["datatrove", "olmo"])
def test_dataset_takes_all_shards_of_a_trainers_format(tool, family):
    tool(f"{TOKENIZE} --output-prefix whole/p")
    model = MODELS / "gpt2.json"
    report = lmprep.tokenize(
        input="in", tokenizer_model=model, output_prefix="out/p", format=family, shard_tokens=40
    )
    assert len(report.datasets[0].prefixes) > 1
    dataset = lmprep.Dataset("out/p_train")
    assert (dataset.layout, as_lists(dataset)) == (family, read_texts("whole/p_text_document"))
    assert len(lmprep.Dataset(report.datasets[0].prefixes[0], combine=True)) == len(dataset)


def test_dataset_reads_datatroves_own_folder():
    write_files(
        Path("out"), {f"0000{n}_unshuffled.ds": np.array([n, 7, 8], "uint32").tobytes() for n in (0, 1)}
    )
    for n in (0, 1):
        np.array([1, 3], "uint64").tofile(f"out/0000{n}_unshuffled.ds.index")
    assert as_lists(lmprep.Dataset("out")) == [[0], [7, 8], [1], [7, 8]]


def test_parquet_is_refused_with_the_way_to_convert_it():
    write_files(Path("out"), {"train-00000-of-00001.parquet": b"PAR1"})
    for attempt in (lambda: lmprep.Dataset("out/train"), lambda: lmprep.LanguageModelLoader("out")):
        with pytest.raises(lmprep.UsageError, match=r"for export.*convert.*megatron"):
            attempt()
