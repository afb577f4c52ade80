"""What select does so that its memory, and the cost of a task, do not grow with the job."""

import json
import random
import struct
from array import array

import pytest
from selection.corpora import MODELS, dropped, random_documents, sentence, tokenize, tree
from subwords.layouts import megatron_files, read_documents


@pytest.mark.parametrize("launch", ["", "cluster --local --shards 3"])
def test_duplicates_are_found_in_every_partition_of_the_keys(lmprep, launch):
    draw = random.Random(1)
    numbers = [draw.randrange(200_000) for _ in range(140_000)]
    lmprep.write(megatron_files("a", [[[number]] for number in numbers], wide=True))
    lmprep(f"{launch} select a --dedup exact --memory 2M --output out/x")
    assert (lmprep.folder / "out/x.bin").read_bytes() == array("i", dict.fromkeys(numbers)).tobytes()


def test_sizes_that_are_put_in_order_a_stretch_at_a_time_give_the_same_bytes(lmprep):
    lmprep.write(megatron_files("a", random_documents(1, 400)) | megatron_files("b", random_documents(2, 90)))
    job = "select a b --weights 1 2 --tokens 9K --split-long 30 --valid-fraction 0.1"
    job += " --shuffle --shard-tokens 1K"
    lmprep(f"{job} --output one/x --dropped one/dropped.jsonl")
    lmprep(f"cluster --local --shards 2 {job} --chunk-bytes 50 --output two/x --dropped two/dropped.jsonl")
    assert tree(lmprep.folder / "one") == tree(lmprep.folder / "two")


def test_a_row_that_went_as_an_exact_copy_links_no_others_and_parts_none(lmprep):
    text = sentence(random.Random(1), 200)
    old = tokenize(lmprep, "old", [text])
    new = tokenize(lmprep, "new", [text, text + " one", text + " two", "other"])
    lmprep(f"select {new} --against {old} --dedup near --dry-run --dropped dropped.jsonl")
    assert [(line["reason"], line["match"]) for line in dropped(lmprep)] == [
        ("against", {"input": old, "row": 0})
    ] * 3


@pytest.mark.parametrize("launch", ["", "cluster --local --shards 2"])
@pytest.mark.parametrize("steps", ["--shuffle", "--dedup exact"])
def test_too_many_rows_for_the_memory_are_refused_before_any_is_read(lmprep, launch, steps):
    """The index is all zeros, so reading it would fail."""
    rows = 1_000_000
    header = b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, 8, rows, rows + 1)
    lmprep.write({"a.bin": b"", "a.idx": header + bytes(20 * rows) + struct.pack("<Q", rows)})
    lmprep.fails(f"{launch} select a {steps} --memory 8M --output out/x", "1,000,000 rows", "give it 11 MiB")


@pytest.mark.parametrize("launch", ["", "cluster --local --shards 2"])
def test_an_absurd_result_is_refused(lmprep, launch):
    lmprep.write(megatron_files("a", [[[5] * 10_000]]))
    job = f"{launch} select a --output out/x"
    lmprep.fails(f"{job} --shard-tokens 1 --tokens 1B", "raise --shard-tokens", status=2)
    lmprep.fails(f"{job} --tokens 5000T", "lower --tokens")


def test_a_task_opens_only_its_own_shards_and_the_first(lmprep):
    texts = [sentence(random.Random(seed), 30) for seed in range(60)]
    prefix = tokenize(lmprep, "a", texts)
    lmprep(f"select {prefix} --shard-tokens 700 --output in/x")
    job = "select in/x --dedup near --shuffle"
    lmprep(f"{job} --output whole/y")
    folder = lmprep.folder / "in"
    last = max(folder.glob("*.idx"))

    def run_without_last_shard(stage, shards):
        last.rename(folder / "away")
        lmprep(f"cluster --shards 4 --stage {stage} --shard {shards} {job} --output out/y")
        (folder / "away").rename(last)
        lmprep(f"cluster --shards 4 --stage {stage} {job} --output out/y")

    lmprep(f"cluster --shards 4 --stage count --shard 0 {job} --output out/y")
    run_without_last_shard("count", "1-2")
    run_without_last_shard("sum", "0-3")
    lmprep(f"cluster --shards 4 --stage reduce {job} --output out/y")
    for stage, shards in [("deal", "0-2"), ("encode", "0-3"), ("join", "0-3")]:
        run_without_last_shard(stage, shards)
    lmprep(f"cluster --shards 4 --stage finish {job} --output out/y")
    assert tree(lmprep.folder / "out") == tree(lmprep.folder / "whole")
    assert lmprep("decode out/y --origins").stdout == lmprep("decode whole/y --origins").stdout


@pytest.mark.parametrize("lost", ["choice", "done.json"])
def test_rows_are_dealt_again_after_a_new_choice(lmprep, lost):
    """The second choice is made with other buckets, as on a node with less memory."""
    lmprep.write(megatron_files("a", random_documents(1, 400)))
    job = "select a --shuffle --output"
    lmprep(f"{job} one/x")
    for stage in "count", "reduce", "deal":
        lmprep(f"cluster --shards 2 --stage {stage} {job} two/x")
    (lmprep.folder / "two/.lmprep/cluster/x/reduce-0" / lost).unlink()
    lmprep.fails(f"cluster --shards 2 --stage encode {job} two/x", "reduce")
    for stage in "reduce", "deal", "encode", "join", "finish":
        lmprep(f"cluster --shards 2 --stage {stage} {job} two/x --chunk-bytes 50")
    assert lmprep.files("one") == lmprep.files("two")


def test_rows_that_lie_far_apart_are_repeated_with_their_origins(lmprep):
    documents = [[[row % 500] * (41 if row % 1777 in (5, 7) else 40)] for row in range(20_000)]
    lmprep.write(megatron_files("a", documents))
    rows = [row for row, document in enumerate(documents) if len(document[0]) == 41]
    lmprep(f"select a --min-tokens 41 --tokens {3 * 41 * len(rows)} --output out/x")
    assert read_documents(lmprep.folder / "out/x") == [documents[row] for row in rows] * 3
    lines = lmprep(f"decode out/x --origins --tokenizer-model {MODELS / 'gpt2.json'}").stdout.splitlines()
    assert [json.loads(line)["origin"] for line in lines] == [f"a:{row + 1}" for row in rows] * 3
