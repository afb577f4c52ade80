"""What each trainer would misread or reject, for every job that writes its files."""

import json
import os
import shutil
import struct

import pytest
from subwords.texts import PROSE, as_jsonl
from support import ROOT

MODELS = ROOT / "tests/subwords/models"
TOKENIZE = "tokenize --input in --tokenizer-model tok --append-eod"
JOBS = pytest.mark.parametrize("job", [f"{TOKENIZE} --output-prefix", "select a_text_document --output"])


@pytest.fixture(autouse=True)
def dataset(lmprep):
    lmprep.write({"in": as_jsonl(PROSE[:6]), "tok/tokenizer.json": (MODELS / "gpt2.json").read_bytes()})
    lmprep(f"{TOKENIZE} --output-prefix a")


def named_tokenizer(lmprep, folder="out"):
    [path] = (lmprep.folder / folder).glob("*.metadata")
    return path.read_text().split("|")[0]


@pytest.mark.parametrize(
    ("form", "words"),
    [
        ("megatron", "Megatron ignores"),
        ("datatrove", "nanotron and datatrove's reader ignore"),
        ("olmo", "label_mask_paths"),
        ("parquet", "labels"),
    ],
)
def test_the_summary_says_who_reads_a_mask(lmprep, form, words):
    lmprep.write({"pairs": json.dumps({"prompt": "one", "completion": " two"})})
    masked = "tokenize --input pairs --tokenizer-model tok --prompt-key prompt --completion-key completion"
    assert words in lmprep(f"{masked} --format {form} --output-prefix out/p").stdout
    lmprep(f"{masked} --output-prefix m")
    assert words in lmprep(f"select m_completion_document --format {form} --output selected/p").stdout
    assert "Megatron ignores" in lmprep("merge m_completion_document --output merged/p").stdout
    assert "mask" not in lmprep(f"select a_text_document --format {form} --output plain/p").stdout


@JOBS
@pytest.mark.parametrize("form", ["olmo", "llmc"])
def test_a_type_that_the_trainer_does_not_expect_is_refused(lmprep, job, form):
    lmprep.fails(f"{job} out/p --format {form} --dtype int32", "leave out --dtype", status=2)
    assert not lmprep(f"{job} out/p --format {form} --dtype uint16").stderr


@JOBS
def test_llmc_gets_no_shard_past_the_offsets_of_its_loader(lmprep, job):
    most = (2**31 - 1 - 1024) // 2
    lmprep.fails(f"{job} out/p --format llmc --shard-tokens {most + 1}", "lower --shard-tokens", status=2)
    lmprep(f"{job} out/p --format llmc --shard-tokens {most}")


@JOBS
def test_one_file_takes_no_shard_tokens(lmprep, job):
    lmprep.fails(f"{job} out/p --format nanogpt --shard-tokens 100", "is one file", status=2)


@pytest.mark.parametrize("form", ["megatron", "llmc"])
def test_a_million_shards_are_refused_before_any_work(lmprep, form):
    job = f"select a_text_document --output out/p --format {form} --shard-tokens 1 --tokens 1B"
    lmprep.fails(job, "raise --shard-tokens", status=2, timeout=10)
    assert not (lmprep.folder / "out").exists()


def document_sizes(index):
    sentences, bounds = struct.unpack_from("<QQ", index, 18)
    sizes = struct.unpack_from(f"<{sentences}i", index, 34)
    firsts = struct.unpack_from(f"<{bounds}q", index, 34 + 12 * sentences)
    return [sum(sizes[first:end]) for first, end in zip(firsts, firsts[1:], strict=False)]


@pytest.mark.parametrize("limit", [1, 130, 300, 10**12])
def test_shard_tokens_cuts_megatrons_documents_alike_in_every_job(lmprep, limit):
    lmprep.write({"in": as_jsonl(["", PROSE[0], "", "", [PROSE[1], "a b"], "c", "d", *PROSE[2:6], ""])})
    lmprep(f"{TOKENIZE} --output-prefix whole/p")
    expected = [[]]
    for size in document_sizes(lmprep.files("whole")["p_text_document.idx"]):
        if size and sum(expected[-1]) and sum(expected[-1]) + size > limit:
            expected.append([])
        expected[-1].append(size)

    lmprep(f"{TOKENIZE} --shard-tokens {limit} --output-prefix out/p")
    assert [
        document_sizes(data) for name, data in lmprep.files().items() if name.endswith(".idx")
    ] == expected
    lmprep(f"select whole/p_text_document --shard-tokens {limit} --output selected/p_text_document")
    lmprep(f"cluster --shards 3 --local {TOKENIZE} --shard-tokens {limit} --output-prefix joined/p")
    assert lmprep.files() == lmprep.files("selected") == lmprep.files("joined")
    lmprep("verify out")


@pytest.mark.parametrize("name", ["tok", "tok/", "./tok/.", "tok/tokenizer.json"])
def test_nanotron_gets_the_tokenizers_folder(lmprep, name):
    flags = f"--format datatrove --tokenizer-model {name}"
    assert not lmprep(f"{TOKENIZE} {flags} --output-prefix out/").stderr
    assert not lmprep(f"select a_text_document {flags} --output selected/").stderr
    assert named_tokenizer(lmprep) == named_tokenizer(lmprep, "selected") == str(lmprep.folder / "tok")


def test_nanotron_gets_the_folder_of_a_vocabulary_if_it_could_load_it(lmprep):
    lmprep.write(
        {"pair/vocab.json": '{"<|endoftext|>": 0, "a": 1}', "pair/merges.txt": "", "in": as_jsonl(["a"])}
    )
    job = "tokenize --input in --vocab-file pair/vocab.json --merge-file pair/merges.txt --format datatrove"
    assert "AutoTokenizer" in lmprep(f"{job} --output-prefix bare/").stderr
    lmprep.write({"pair/config.json": '{"model_type": "gpt2"}'})
    assert not lmprep(f"{job} --output-prefix out/").stderr
    assert named_tokenizer(lmprep) == str(lmprep.folder / "pair")


def test_nanotron_gets_the_revision_that_was_used(lmprep):
    model = lmprep.folder / "hub/models--owner--model"
    for branch, commit in {"main": "a" * 40, "old": "b" * 40}.items():
        shutil.copytree(lmprep.folder / "tok", model / "snapshots" / commit)
        lmprep.write({model / "refs" / branch: commit})
        job = (
            f"{TOKENIZE} --format datatrove --tokenizer-model owner/model@{branch} --output-prefix {branch}/"
        )
        lmprep(job, env={"HF_HUB_CACHE": os.fspath(model.parent)})
    assert named_tokenizer(lmprep, "main") == "owner/model"
    assert named_tokenizer(lmprep, "old") == str(model / "snapshots" / ("b" * 40))


def test_nanotrons_folder_takes_only_what_it_can_train_on_together(lmprep):
    job = f"{TOKENIZE} --format datatrove --output-prefix"
    lmprep(f"{job} out/web")
    lmprep(f"{job} out/books")
    before = lmprep.files()
    lmprep.fails(f"{job} out/code --tokenizer-model {MODELS}/neox.json", "one dataset", "tokenizer differs")
    lmprep.fails(f"{job} out/code --dtype int32", "another size")
    lmprep("select a_text_document --valid-fraction 0.5 --output split/p")
    lmprep.fails("select split/p_valid --format datatrove --output out/val", "held out")
    assert lmprep.files() == before


def test_no_parquet_file_is_both_trained_on_and_evaluated_on(lmprep):
    lmprep.fails(f"{TOKENIZE} --format parquet --output-prefix out/test", "both train and evaluate", status=2)
    lmprep("select a_text_document --valid-fraction 0.5 --output split/p")
    convert = "select split/p_valid --format parquet --output"
    lmprep.fails(f"{convert} out/", "train on the held-out", "DIR/validation", status=2)
    assert not lmprep(f"{convert} out/validation").stderr
    assert not lmprep("select split/p --format parquet --output out/").stderr
