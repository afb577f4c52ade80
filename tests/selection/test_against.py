"""--against, and the held-out datasets that it protects unasked."""

import json
import random

import pytest
from selection.corpora import dropped, manifest, sentence, tokenize, write_pairs

TEXTS = [sentence(random.Random(seed), 200) for seed in range(40)]


def texts_of(tool, name):
    return [json.loads(line)["text"] for line in tool(f"decode {name}").stdout.splitlines()]


@pytest.mark.parametrize("launch", ["", "cluster --local --shards 3"])
@pytest.mark.parametrize("shuffle", ["", "--shuffle"])
@pytest.mark.parametrize(
    ("dedup", "kept"), [("none", [1, 2, 3]), ("exact", [1, 2]), ("near", [2])], ids=["none", "exact", "near"]
)
def test_rows_of_another_dataset_are_dropped_and_not_written(lmprep, launch, shuffle, dedup, kept):
    old = tokenize(lmprep, "old", [TEXTS[9], TEXTS[0], TEXTS[1], TEXTS[0], "short"])
    texts = [TEXTS[0], TEXTS[1] + " more", TEXTS[2], TEXTS[2], TEXTS[0]]
    job = f"select {tokenize(lmprep, 'new', texts)} --against {old} --dedup {dedup} {shuffle} --min-tokens 20"
    done = lmprep(f"{launch} {job} --output out/x --dropped dropped.jsonl")
    assert sorted(texts_of(lmprep, "out/x")) == sorted(texts[row] for row in kept)
    assert "In: 5 rows" in done.stdout and "min-tokens: 0 rows" in done.stdout
    matches = {entry["row"]: entry["match"] for entry in dropped(lmprep) if entry["reason"] == "against"}
    assert matches == {
        row: {"input": old, "row": 2 if row == 1 else 1} for row in ([0, 1, 4] if dedup == "near" else [0, 4])
    }
    assert "old" not in json.dumps(manifest(lmprep, "out/x")["inputs"])


@pytest.mark.parametrize(
    ("kind", "clean", "valid"),
    [
        ("megatron", "out/clean", "out/clean_valid"),
        ("llmc", "out/clean_train", "out/clean_val"),
        ("datatrove", "out/clean_train/clean_train", "out/clean_val/clean_val"),
    ],
)
def test_new_files_bring_no_copy_of_a_held_out_row_into_training(lmprep, kind, clean, valid):
    output = "out/" + clean.rsplit("/", 1)[1]
    lmprep(
        f"select {tokenize(lmprep, 'old', TEXTS[:30])} --valid-fraction 0.3 --format {kind} --output {output}"
    )
    held_out = texts_of(lmprep, valid)
    new = tokenize(lmprep, "new", [text + " Updated." for text in held_out] + TEXTS[30:])
    lmprep(f"select {new} {clean} --dedup near --output grown/x")
    assert held_out and sorted(texts_of(lmprep, "grown/x")) == sorted(set(TEXTS) - set(held_out))

    lmprep(f"select {new} --against {clean} --dedup near --output more/x")
    assert texts_of(lmprep, "more/x") == TEXTS[30:]

    done = lmprep(f"select {clean} {valid} --valid-fraction 0.1 --dry-run")
    assert "In: 30 rows" in done.stdout and "against" not in done.stdout


def test_pieces_of_documents_are_neither_held_out_nor_compared_with_whole_ones(lmprep):
    whole = tokenize(lmprep, "whole", TEXTS)
    lmprep(f"select {whole} --split-long 64 --output cut/x")
    lmprep("select cut/x --tokens 3000 --shuffle --output first/x")
    lmprep("merge first/x --output merged/x")
    for cut in "cut/x", "first/x", "merged/x":
        lmprep.fails(f"select {cut} --valid-fraction 0.2 --dry-run", "both sides", status=2)
        lmprep.fails(f"select {whole} --against {cut} --dry-run", "before the cut", status=2)
    lmprep("select cut/x --against first/x --output second/x")
    first, second = (set(texts_of(lmprep, f"{name}/x")) for name in ("first", "second"))
    assert second == {text for text in texts_of(lmprep, "cut/x") if not text.startswith(tuple(first))}


@pytest.mark.parametrize("launch", ["", "cluster --local --shards 3"])
@pytest.mark.parametrize(
    ("model", "flags"),
    [("gpt2.json", "--append-eod"), ("llama3.json", "--append-eod --eod-token '<|end|>'")],
    ids=["gpt2", "with a BOS"],
)
@pytest.mark.parametrize(
    "later_job",
    [
        "merge first/x",
        "select first/x --shuffle --shard-tokens 100",
        "select first/x --format datatrove",
        "select first/x --tokens 200",
    ],
)
def test_a_second_phase_does_not_replay_a_document_that_the_first_has_cut(
    lmprep, launch, model, flags, later_job
):
    books = [" ".join(TEXTS[start : start + 10]) for start in (0, 10, 20)]
    whole = tokenize(lmprep, "whole", books, flags, model)
    lmprep(f"{launch} select {whole} --tokens 500 --output first/x")
    lmprep(f"{later_job} --output later/x")
    (beginning,) = texts_of(lmprep, "later/x")
    (used,) = [row for row, book in enumerate(books) if book.startswith(beginning) and book != beginning]
    lmprep(f"{launch} select {whole} --against later/x --output second/x --dropped dropped.jsonl")
    assert texts_of(lmprep, "second/x") == books[:used] + books[used + 1 :]
    assert [(entry["row"], entry["match"]["row"]) for entry in dropped(lmprep)] == [(used, 0)]


def test_held_out_pairs_are_protected(lmprep):
    write_pairs(lmprep, 1, 100)
    lmprep("select bin/train --valid-fraction 0.3 --output clean/train")
    lmprep("select clean/train bin/train --dedup exact --output grown/train")
    train, valid = (
        set(lmprep(f"decode {name}").stdout.splitlines()) for name in ("grown/train", "clean/valid")
    )
    assert valid and train and not train & valid


def test_an_input_or_another_tokenizers_dataset_is_refused(lmprep):
    own, other = tokenize(lmprep, "a", TEXTS), tokenize(lmprep, "b", TEXTS, model="llama3.json", flags="")
    lmprep.fails(f"select {own} --against {own} --dry-run", "an input too", status=2)
    lmprep.fails(f"select {own} --against {other} --dry-run", "tokenizer")
