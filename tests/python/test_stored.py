"""What the first release stored must open in every later one. tests/stored/README.md lists the samples."""

import json
import os
import shutil
from itertools import islice
from pathlib import Path

import lmprep
import pytest
from batches.summary import describe
from batches.trainer_cases import digest
from support import ROOT

STORED = ROOT / "tests/stored"


@pytest.fixture(autouse=True)
def samples(in_own_folder):
    shutil.copytree(STORED / "version-1", ".", dirs_exist_ok=True)
    shutil.copy(ROOT / "tests/subwords/models/gpt2.json", ".")


@pytest.mark.parametrize("prefix", ["pair/train.de-en.de", "pair/train.de-en.en", "megatron/p_text_document"])
def test_a_manifest_still_guards_its_dataset(tool, prefix):
    assert "digests match" in tool(f"verify {prefix}").stdout
    data = Path(f"{prefix}.bin").read_bytes()
    Path(f"{prefix}.bin").write_bytes(data[2:4] + data[:2] + data[4:])
    tool.fails(f"verify {prefix}", "digest")


def test_a_manifest_still_names_its_tokenizer(tool):
    texts = [json.loads(line)["text"] for line in tool("decode megatron/p_text_document").stdout.splitlines()]
    assert texts == Path("train.en").read_text().splitlines()


@pytest.mark.parametrize("name", ["LanguageModelLoader", "TranslationLoader"])
def test_a_loaders_state_resumes(name):
    def make():
        if name == "TranslationLoader":
            return lmprep.TranslationLoader("pair", max_sentences=1)
        return lmprep.LanguageModelLoader("words", tokens_per_sample=4, max_tokens=4)

    resumed = make()
    resumed.load_state_dict(json.loads(Path("loader-states.json").read_text())[name])
    rest = list(map(describe, resumed.epoch(2)))
    assert rest and rest == list(map(describe, make().epoch(2)))[2:]


def stored_sample_loader(name, **flags):
    if name == "PackedLoader":
        return lmprep.PackedLoader("megatron/p", sequence_length=6, overlong="split")
    return lmprep.TokenLoader({"words/train": 1}, sequence_length=4, num_samples=9, **flags)


@pytest.mark.parametrize(("name", "epoch"), [("TokenLoader", 1), ("PackedLoader", 2)])
def test_a_state_of_samples_resumes(name, epoch):
    state = json.loads((STORED / "0.2/sample-loaders/states.json").read_text())[name]
    resumed = stored_sample_loader(name)
    whole = list(resumed if epoch == 1 else resumed.epoch(epoch))
    resumed.load_state_dict(state)
    assert resumed.state_dict() == state
    assert len(whole) > 2 and digest(resumed) == digest(whole[2:])


def test_a_state_that_counts_untrained_rows_resumes_at_the_same_row():
    stored = json.loads((STORED / "0.2/sample-loaders/untrained-rows.json").read_text())
    loader = lmprep.PackedLoader(STORED / "0.2/masks/x_completion_document", **stored["flags"])
    assert loader.report.untrained_rows != 0
    loader.load_state_dict(stored["state"])
    assert [batch["labels"][0].tolist() for batch in loader] == stored["trained_rows_left"]


@pytest.mark.filterwarnings("error")
def test_a_cached_index_still_serves():
    shutil.copytree(STORED / "0.2/sample-loaders/cache", "cache")
    before = os.listdir("cache")
    assert digest(stored_sample_loader("TokenLoader", cache="cache")) == digest(
        stored_sample_loader("TokenLoader")
    )
    assert os.listdir("cache") == before


MIX = {"sequence_length": 3, "num_samples": 6, "schedule": {4: {"megatron/p": 1, "olmo/p": 2}}}
LOADERS_OF_0_3 = {
    "schedule": ("TokenLoader", "megatron/p", MIX | {"total_samples": 40}),
    "total_samples": (
        "TokenLoader",
        {"words/train": 1},
        {"sequence_length": 3, "num_samples": 2, "total_samples": 40},
    ),
    "no index": ("TokenLoader", {"words/train": 1}, {"sequence_length": 3, "num_samples": 2**33}),
    "mask": ("TokenLoader", "masks/x_completion_document", {"sequence_length": 64, "split": "1,9"}),
    "flat": ("PackedLoader", "olmo/p", {"sequence_length": 3, "overlong": "split"}),
    "blocks": ("LanguageModelLoader", "words", {"tokens_per_sample": 2, "max_tokens": 2}),
    "pairs": ("TranslationLoader", "pair", {"max_sentences": 1}),
}


def loader_of_0_3(case, **more):
    """The keys of most cached files cover the times of the datasets' files, which git does not keep."""
    shutil.copytree(STORED / "0.2/masks", "masks", dirs_exist_ok=True)
    shutil.copytree(STORED / "0.2/trainers/olmo", "olmo", dirs_exist_ok=True)
    for path in Path().rglob("*"):
        os.utime(path, (0, 0))
    name, data, flags = LOADERS_OF_0_3[case]
    return getattr(lmprep, name)(data, **flags | more)


@pytest.mark.parametrize("case", LOADERS_OF_0_3)
@pytest.mark.filterwarnings("error", "ignore:.*not Megatron's")
def test_a_state_and_a_cache_of_0_3_give_the_batches_that_they_gave(case):
    stored = json.loads((STORED / "0.3/loaders/states.json").read_text())[case]
    shutil.copytree(STORED / "0.3/loaders/cache", "cache")
    before = sorted(os.listdir("cache"))
    for cache in None, "cache":
        loader = loader_of_0_3(case, cache=cache)
        loader.load_state_dict(stored["state"])
        labels = [batch.get("labels", batch.get("target")).ravel().tolist() for batch in islice(loader, 30)]
        assert labels and labels == stored["next_labels"]
    assert sorted(os.listdir("cache")) == before


@pytest.mark.parametrize("name", ["kept/x_text_document", "plain/x_text_document", "cut/x_train"])
def test_the_origins_of_0_3_name_their_records(tool, name):
    shutil.copytree(STORED / "0.3/origins", ".", dirs_exist_ok=True)
    tool(f"verify {Path(name).parent}")
    data, texts = lmprep.Dataset(name), lmprep.decode(name)
    assert data.documents == len(texts) == 75
    for number, text in enumerate(texts):
        file, line = data.origin(number).split(":")
        record = json.loads(Path(file).read_text().splitlines()[int(line) - 1])
        assert record.pop("text") == text
        assert data.metadata(number) == (record if name.startswith("kept") else {})


def test_a_row_that_a_draw_of_0_3_cut_still_counts_as_used(tool):
    shutil.copytree(STORED / "0.3/shortened", "first")
    (beginning,) = tool("decode first/train").stdout.splitlines()
    lines = Path("train.en").read_text().splitlines()
    tool("select words/train --against first/train --output second/train")
    unused = [line for line in lines if not line.startswith(beginning)]
    assert beginning not in lines and len(unused) == len(lines) - 1
    assert tool("decode second/train").stdout.splitlines() == unused
