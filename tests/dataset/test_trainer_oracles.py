"""datatrove, OLMo-core and Hugging Face datasets on lmprep's files."""

import json
import os
import subprocess
from itertools import accumulate, pairwise
from pathlib import Path

import pytest
from subwords.layouts import read_texts
from subwords.texts import PROSE, as_jsonl
from support import ROOT

pytestmark = pytest.mark.torch
MODEL = ROOT / "tests/subwords/models/gpt2.json"
IDS = json.loads((ROOT / "tests/subwords/recorded.json").read_text())["gpt2.json"]["ids"][:3] * 20
TEXTS = PROSE[:3] * 20


@pytest.fixture
def ask(lmprep, torch_python):
    def run(*words):
        script = Path(__file__).with_name("trainers_oracle.py")
        offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(lmprep.folder / "hub")}
        subprocess.run([torch_python, script, *map(str, words)], cwd=lmprep.folder, env=offline, check=True)
        return json.loads((lmprep.folder / "answer.json").read_text())

    return run


def tokenize_command(lmprep, symbols):
    model = json.loads(MODEL.read_text())
    vocabulary = model["model"]["vocab"]
    vocabulary |= {f"unused{i}": i for i in range(len(vocabulary), symbols)}
    lmprep.write({"model.json": json.dumps(model), "in": as_jsonl(TEXTS)})
    return f"tokenize --input in --tokenizer-model {lmprep.folder}/model.json"


def windows_of(values, size):
    return [values[start : start + size] for start in range(0, len(values) - size + 1, size)]


@pytest.mark.parametrize(("symbols", "width"), [(65536, 2), (65537, 4)])
def test_datatrove_writes_the_same_bytes_and_reads_them(lmprep, ask, symbols, width):
    command = f"{tokenize_command(lmprep, symbols)} --format datatrove"
    lmprep(f"{command} --output-prefix read/")
    samples = ask("read_datatrove", "read", width)
    assert [sample["input_ids"] for sample in samples] == windows_of([i for ids in IDS for i in [*ids, 0]], 8)

    texts = [*PROSE, "", "a<|endoftext|>b"] * 9
    lmprep.write({"in": as_jsonl(texts)})
    lmprep(f"{command} --output-prefix out/")
    ask("write_datatrove", "theirs", lmprep.folder / "model.json", "in")
    assert lmprep.files() == lmprep.files("theirs")
    assert lmprep("decode theirs --tokenizer-model model.json").stdout == lmprep("decode out").stdout


def test_auto_tokenizer_loads_what_datatroves_metadata_names(lmprep, ask):
    lmprep.write({"tok/tokenizer.json": MODEL.read_bytes(), "in": as_jsonl(TEXTS)})
    lmprep("tokenize --input in --tokenizer-model tok/tokenizer.json --format datatrove --output-prefix out/")
    assert ask("count_nanotrons_vocabulary", "out") == len(json.loads(MODEL.read_text())["model"]["vocab"])


@pytest.mark.parametrize("symbols", [65536, 65537])
def test_olmo_core_finds_the_windows_and_the_documents(lmprep, ask, symbols):
    lmprep(f"{tokenize_command(lmprep, symbols)} --format olmo --shard-tokens 500 --output-prefix out/p")
    answer = ask("read_olmo", "out", symbols)
    documents = iter([*ids, 0] for ids in IDS)
    shards = [[next(documents) for _ in bounds] for bounds in answer["by_list"]]
    assert len(shards) > 1 and next(documents, None) is None
    bounds = [list(map(list, pairwise(accumulate(map(len, shard), initial=0)))) for shard in shards]
    assert answer["by_list"] == answer["by_delimiter"] == bounds
    assert answer["windows"] == [
        w for shard in shards for w in windows_of([i for ids in shard for i in ids], 8)
    ]


@pytest.mark.parametrize("prefix", ["out/", "out/web"])
def test_load_dataset_finds_the_splits(lmprep, ask, prefix):
    command = f"{tokenize_command(lmprep, 0)} --append-eod --valid-fraction 0.5"
    lmprep.write({"in": as_jsonl(PROSE[:7] * 9)})
    lmprep(f"{command} --output-prefix p")
    lmprep(f"{command} --format parquet --shard-tokens 500 --output-prefix {prefix}")
    stems = {"train": "p_text_document", "validation": "p_valid_text_document"}
    expected = {split: {"input_ids": read_texts(lmprep.folder / stem)} for split, stem in stems.items()}
    assert ask("load_parquet", "out") == expected
