"""The steps that need only ids, against the plain reference."""

import struct
from collections import Counter

import pytest
import xxhash
from selection import reference
from selection.corpora import (
    EOD,
    beginning,
    dropped,
    flat,
    manifest,
    random_documents,
    read_pairs,
    tokenize,
    tree,
    write_pairs,
)
from subwords.layouts import megatron_files, read_documents


@pytest.fixture
def documents(lmprep):
    """Megatron's own files: `a` has 16-bit ids, and `b` 32-bit ones."""
    both = {"a": random_documents(1, 300), "b": random_documents(2, 100) + random_documents(1, 50)}
    lmprep.write(megatron_files("a", both["a"]) | megatron_files("b", both["b"], wide=True))
    return both


def selected(tool, flags, name="x"):
    tool(f"select {flags} --output out/{name}")
    return read_documents(tool.folder / "out" / name)


def test_no_step_copies_the_files(lmprep, documents):
    lmprep("select a.bin a.idx --output out/a")
    assert lmprep.files() == megatron_files("a", documents["a"])


@pytest.mark.parametrize(("least", "most"), [(1, 1), (2, 5), (0, 40), (41, 1000)])
def test_lengths_leave_out_the_delimiter_and_equality_passes(lmprep, documents, least, most):
    lengths = [len(flat(document)[:-1]) for document in documents["a"]]
    faults = [reference.length_fault([length], least, most, 0) for length in lengths]
    result = selected(lmprep, f"a --min-tokens {least} --max-tokens {most} --dropped dropped.jsonl")
    assert result == [document for document, fault in zip(documents["a"], faults, strict=True) if not fault]
    assert dropped(lmprep) == [{"input": "a", "row": row, "reason": f} for row, f in enumerate(faults) if f]


def test_the_last_id_counts_if_it_is_no_delimiter(lmprep):
    lmprep.write(megatron_files("a", [[[5, 7]], [[7, 5, 7]], [[7]]]))
    assert selected(lmprep, "a --min-tokens 2 --max-tokens 2") == [[[5, 7]]]


def test_exact_keeps_the_first_across_inputs_and_widths(lmprep, documents):
    first, kept, expected = {}, [], []
    for name, rows in documents.items():
        for row, document in enumerate(rows):
            place = {"input": name, "row": row}
            match = first.setdefault(tuple(flat(document)), place)
            if match is place:
                kept.append(document)
            else:
                expected.append(place | {"reason": "dedup-exact", "match": match})
    said = lmprep("select a b --dedup exact --output out/x --dropped dropped.jsonl").stdout
    assert read_documents(lmprep.folder / "out/x") == kept
    assert dropped(lmprep) == expected
    before, after = (sum(len(flat(d)) for d in rows) for rows in [documents["a"] + documents["b"], kept])
    assert f"In: 450 rows, {before:,} tokens" in said
    assert f"Dropped by dedup-exact: {len(expected)} rows, {before - after:,} tokens" in said
    assert f"Out: {len(kept)} rows, {after:,} tokens" in said


def test_wide_ids_differ_from_their_halves(lmprep):
    rows = [[[1, 2]], [[0x20001]], [[0x10001, 2]], [[0x20001]]]
    lmprep.write(megatron_files("a", rows, wide=True))
    assert selected(lmprep, "a --dedup exact") == rows[:3]


@pytest.mark.parametrize("layout", ["mmap", "lazy"])
def test_pairs_are_cleaned_as_moses_does_and_keep_their_alignments(lmprep, layout):
    pairs = write_pairs(lmprep, 1, 300, flags=f"--align-suffix align --dataset-impl {layout}")
    first = {}
    for pair in pairs:
        if not reference.length_fault([len(side.split()) for side in pair[:2]], 0, 6, 1.5):
            first.setdefault(pair[:2], pair)
    assert {(2, 3), (6, 4)} <= {(len(source.split()), len(target.split())) for source, target in first}
    lmprep("select bin/train --output out/train --max-tokens 6 --max-ratio 1.5 --dedup exact --shuffle")
    assert read_pairs(lmprep, "out/train") == reference.shuffled(list(first.values()), 0)
    assert all(lmprep.files()[name] == lmprep.files("bin")[name] for name in ["dict.de.txt", "dict.en.txt"])
    lmprep("verify out")


def test_the_reference_generator_is_splitmix64():
    numbers = reference.splitmix64(1234567)
    assert [next(numbers), next(numbers)] == [6457827717110365317, 3203168211198807973]


@pytest.mark.parametrize("seed", [0, 1, 2**64 - 1])
def test_the_shuffle_is_the_defined_one(lmprep, documents, seed):
    expected = reference.shuffled(documents["a"] + documents["b"], seed)
    assert selected(lmprep, f"a b --shuffle --seed {seed}") == expected


@pytest.mark.parametrize("shuffles", [False, True])
def test_a_mix_repeats_evenly_and_reports_epochs(lmprep, documents, shuffles):
    expected, epochs = [], []
    for number, (rows, share) in enumerate(zip(documents.values(), [2500, 7500], strict=True)):
        sizes = [len(flat(document)) for document in rows]
        taken = reference.drawn(sizes, share, 7, number)
        uses = [Counter(row for row, _ in taken)[row] for row in range(len(rows))]
        assert max(uses) - min(uses) == 1
        assert abs(sum(size for _, size in taken) - share) <= share / 100
        expected += [beginning(rows[row], size) for row, size in taken]
        epochs.append(sum(size for _, size in taken) / sum(sizes))
    assert epochs[0] < 1 < 2 < epochs[1]
    flags = "--weights 0.5 1.5 --tokens 10K --seed 7 --dropped dropped.jsonl" + " --shuffle" * shuffles
    said = lmprep(f"select a b {flags} --output out/x").stdout
    result = read_documents(lmprep.folder / "out/x")
    assert result == (reference.shuffled(expected, 7) if shuffles else expected)
    assert all(f"{value:.3f} epochs" in said for value in epochs)
    assert {(entry["input"], entry["reason"]) for entry in dropped(lmprep)} == {("a", "weights")}


def test_holding_out_goes_by_the_ids_alone(lmprep):
    rows = [[[i % 900, i // 900, EOD]] for i in range(4000)]
    lmprep.write(megatron_files("a", rows) | megatron_files("b", rows[::-2] * 2, wide=True))
    training = selected(lmprep, "a --valid-fraction 0.1")
    held = read_documents(lmprep.folder / "out/x_valid")
    is_held = {tuple(flat(row)) for row in held}
    assert 320 < len(held) < 480
    hashes = [xxhash.xxh3_128_intdigest(struct.pack("<2H", *row[0][:2])) for row in rows]
    assert held == [row for row, value in zip(rows, hashes, strict=True) if (value >> 75) / 2**53 < 0.1]
    assert training == [row for row in rows if tuple(flat(row)) not in is_held]
    assert manifest(lmprep, "out/x_valid")["held_out"]

    mixed = selected(lmprep, "b --valid-fraction 0.1 --tokens 50K --shuffle --seed 9", "y_text_document")
    assert not is_held & {tuple(flat(row)) for row in mixed}
    expected = [row for row in rows[::-2] * 2 if tuple(flat(row)) in is_held]
    assert read_documents(lmprep.folder / "out/y_valid_text_document") == expected

    lmprep("select a --output out/x --overwrite")
    assert "x_valid.bin" not in lmprep.files()


def test_held_out_pairs_are_fairseqs_valid_split(lmprep):
    pairs = write_pairs(lmprep, 2, 200)
    lmprep("select bin/train.de-en --output out/train --valid-fraction 0.3")
    training, held = read_pairs(lmprep, "out/train"), read_pairs(lmprep, "out/valid")
    assert sorted(training + held) == sorted(pairs)
    assert held and not {pair[:2] for pair in training} & {pair[:2] for pair in held}


def test_a_dry_run_counts_the_same_and_writes_nothing(lmprep, documents):
    steps = "select a b --dedup exact --min-tokens 2 --valid-fraction 0.2 --tokens 9K --shuffle"
    before = tree(lmprep.folder)
    counted = lmprep(f"{steps} --dry-run --output out/x").stdout.splitlines()[:-2]
    assert tree(lmprep.folder) == before and not (lmprep.folder / "out").exists()
    assert counted == [
        line.split(" in ")[0] for line in lmprep(f"{steps} --output out/x").stdout.splitlines()[:-1]
    ]
    assert "Out: 0 rows" in lmprep("select a --min-tokens 1M --dry-run --dropped dropped.jsonl").stdout
    assert len(dropped(lmprep)) == 300


@pytest.mark.parametrize(
    "steps", ["--dedup exact --tokens 200K --shuffle", "--tokens 30K --valid-fraction 0.1"]
)
def test_the_bytes_do_not_depend_on_the_resources(lmprep, documents, steps):
    results = []
    for number, flags in enumerate(["", "--workers 1 --kernel portable", "--memory 1M", "--chunk-bytes 50"]):
        lmprep(f"select a b {steps} {flags} --output {number}/x --dropped {number}/dropped.jsonl")
        results.append(tree(lmprep.folder / str(number)))
    assert all(result == results[0] for result in results)


def test_the_manifest_has_the_inputs_digests_and_the_steps(lmprep, documents):
    lmprep("select a --output one/x")
    lmprep("select one/x --output two/x --min-tokens 1 --dedup exact --shuffle --seed 3")
    made = manifest(lmprep, "two/x")
    assert made["inputs"] == [
        {"name": "one/x" + file["suffix"], "bytes": file["bytes"], "xxh3": file["xxh3"]}
        for file in manifest(lmprep, "one/x")["files"]
    ]
    assert [entry["xxh3"] for entry in manifest(lmprep, "one/x")["inputs"]] == [
        e["xxh3"] for e in made["inputs"]
    ]
    assert [step["step"] for step in made["steps"]] == ["min-tokens", "dedup-exact", "shuffle"]
    assert made["steps"][0]["rows"] == documents["a"].count([])
    assert made["options"] == {
        "min-tokens": "1",
        "dedup": "exact",
        "shuffle": True,
        "seed": "3",
        "format": "megatron",
    }


def test_many_copies_of_one_document_leave_one(lmprep):
    lmprep.write(megatron_files("a", [[[4, 5, EOD]]] * 50_000))
    assert selected(lmprep, "a --dedup exact") == [[[4, 5, EOD]]]


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("a --max-ratio 2", "no pairs"),
        ("a --min-tokens 3 --max-tokens 2", "more than"),
        ("a b --weights 1 --tokens 5", "1 number for 2 inputs"),
        ("a b --weights 0 0 --tokens 5", "not all of them 0"),
        ("a b --weights nan 1 --tokens 5", "takes numbers"),
        ("a --dedup near", "--tokenizer-model"),
        ("a --bands 3", "without --dedup near"),
        ("a --format mmap", "needs a dictionary"),
        ("a --format nanogpt --shard-tokens 5", "one file"),
        ("b --format nanogpt", "fit 16 bits"),
    ],
)
def test_wrong_flags_are_refused(lmprep, documents, flags, complaint):
    lmprep.fails(f"select {flags} --output out/x", complaint, status=2)
    assert not lmprep.files()


def test_a_result_without_rows_is_refused(lmprep, documents):
    lmprep.fails("select a --min-tokens 1M --output out/x --dropped out/d", "no rows", "min-tokens drops 300")
    lmprep.fails("select a --tokens 1000000T --output out/x", "lower --tokens")
    assert not lmprep.files()


def test_outputs_are_replaced_only_if_asked(lmprep, documents):
    lmprep("select a --output out/x --dropped dropped.jsonl --min-tokens 2")
    before = tree(lmprep.folder)
    lmprep.fails("select b --output out/x", "--overwrite")
    lmprep.fails("select b --output out/y --dropped dropped.jsonl", "--overwrite")
    assert tree(lmprep.folder) == before
    replaced = selected(lmprep, "a --overwrite --min-tokens 2 --max-tokens 2")
    assert replaced == [document for document in documents["a"] if len(flat(document)) == 3]


@pytest.mark.parametrize("launch", ["", "cluster --local --shards 2"])
@pytest.mark.parametrize(
    "flags",
    [
        "out/x --output out/x",
        "out/x_valid --output out/x",  # which would retire the rows that are no longer held out
        "out/x --output out/y --dropped out/x.bin",
        "out/x --output out/y --dropped out/y.idx",
    ],
)
def test_no_input_is_replaced(lmprep, documents, launch, flags):
    lmprep("select a --output out/x --valid-fraction 0.2")
    before = lmprep.files()
    assert lmprep.run(f"{launch} select {flags} --shuffle --overwrite").returncode in (1, 2)
    assert lmprep.files() == before


def test_documents_with_and_without_a_delimiter_are_not_mixed_in_either_order(lmprep):
    lmprep.write(megatron_files("with", [[[1, 9]], [[2, 9]]]) | megatron_files("without", [[[1]], [[2]]]))
    for names in "with without", "without with":
        lmprep.fails(f"select {names} --output out/x", "do not end as")


def test_a_delimiter_within_a_row_gets_a_warning_where_it_would_divide_the_row(lmprep):
    lmprep.write(megatron_files("a", [[[1, 9]], [[2, 9]]]))
    assert "within them" not in lmprep("select a --output one/x --format olmo").stderr
    prefix = tokenize(lmprep, "b", ["one", "two<|endoftext|>three"])
    assert "within them" in lmprep(f"select {prefix} --output two/x --format olmo").stderr
    assert "within them" not in lmprep(f"select {prefix} --output three/x --format datatrove").stderr


def test_a_width_that_nothing_shows_is_refused(lmprep):
    lmprep.write(megatron_files("a", [[[1, 9]], [[2, 9]]], wide=True))
    lmprep.fails("select a --output out/x --format olmo", "--tokenizer-model", status=2)


@pytest.mark.parametrize("suffix", [".bin", ".idx"])
def test_damage_is_not_passed_on(lmprep, documents, suffix):
    lmprep("select a --output one/x")
    data = bytearray((lmprep.folder / f"one/x{suffix}").read_bytes())
    data[-20] ^= 1
    lmprep.write({f"one/x{suffix}": bytes(data)})
    lmprep.fails("select one/x --output out/x", f"one/x{suffix}")
    assert not lmprep.files()


def test_damage_is_found_in_fairseqs_own_files(lmprep):
    lmprep.write({"text": "a b\nc d e\n"})
    lmprep("preprocess --only-source --trainpref text --destdir bin")
    (lmprep.folder / "bin/.lmprep/train.json").unlink()
    lmprep("select bin/train --output sound/train")
    assert lmprep.files("sound") == lmprep.files("bin")
    for ids, complaint in [((4, 5, 2, 6, 0, 0, 0), "ends in zeros"), ((4, 5, 2, 6, 99, 8, 2), "the id 99")]:
        lmprep.write({"bin/train.bin": struct.pack("<7H", *ids)})
        lmprep.fails("select bin/train --output out/train", complaint)
