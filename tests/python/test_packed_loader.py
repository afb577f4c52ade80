"""PackedLoader: TRL's rows, overlong documents, ranks and resuming."""

import json
import pickle
import random
import warnings
from itertools import islice, pairwise
from pathlib import Path

import lmprep
import pytest
from batches import trainer_cases
from batches.trainer_cases import digest
from subwords.layouts import megatron_files
from subwords.texts import PROSE, as_jsonl
from support import ROOT, write_files

DOCUMENTS = [[n + 1] * (n % 13 + 1) for n in range(100)]


def write(prefix, documents, masks=None):
    with lmprep.Writer(prefix, layout="megatron", overwrite=True) as writer:
        writer.extend(documents, masks)


@pytest.fixture(autouse=True)
def data(in_own_folder):
    write("data", DOCUMENTS)


def make(prefix="data", **flags):
    return lmprep.PackedLoader(prefix, **{"sequence_length": 16, "batch_size": 2} | flags)


def rows(batches):
    """Without those that are only padding."""
    return [row for batch in batches for row in batch["input_ids"].tolist() if any(row)]


def unpacked(batches):
    cuts = (batch["input_ids"].ravel()[a:b] for batch in batches for a, b in pairwise(batch["cu_seqlens"]))
    return sorted(ids.tolist() for ids in cuts if ids.any())


def ask_lmprep(case):
    write("case", case["documents"], case["masks"])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lmprep.DataWarning)
        try:
            return digest(lmprep.PackedLoader("case", shuffle=False, **case["flags"]))
        except lmprep.DataError:
            return "refused"


def test_recorded_rows(tmp_path):
    for seed, recorded in enumerate(trainer_cases.read_recording("trl")):
        assert ask_lmprep(trainer_cases.trl_case(seed, tmp_path)) == recorded, seed


@pytest.mark.torch
def test_random_documents_give_trls_rows(torch_python, tmp_path):
    cases = [trainer_cases.trl_case(seed, tmp_path) for seed in range(400)]
    answers = trainer_cases.ask_oracle(torch_python, "trl", cases)
    assert list(map(ask_lmprep, cases)) == answers
    recorded = trainer_cases.read_recording("trl")
    assert answers[: len(recorded)] == recorded


def test_a_batch_and_its_report():
    write("small", [[1, 2], [3, 4, 5, 6], [], [7, 8, 9]], [[1, 1], [0, 0, 1, 1], [], [1, 0, 1]])
    loader = make("small", sequence_length=6, batch_size=3, shuffle=False, pad=99)
    (batch,) = loader
    assert batch["input_ids"].tolist() == [[3, 4, 5, 6, 1, 2], [7, 8, 9, 99, 99, 99], [99] * 6]
    assert batch["labels"].tolist() == [[-100, -100, 5, 6, -100, 2], [-100, -100, 9] + [-100] * 3, [-100] * 6]
    assert batch["position_ids"].tolist() == [[0, 1, 2, 3, 0, 1], [0, 1, 2, 0, 1, 2], [0, 1, 2, 3, 4, 5]]
    assert batch["cu_seqlens"].tolist() == [0, 4, 6, 9, 12, 18]
    assert batch["cu_seq_lens_q"].tolist() == batch["cu_seq_lens_k"].tolist() == [0, 4, 6, 9, 12, 18]
    assert batch["max_length_q"] == batch["max_length_k"] == 6
    report = loader.report
    assert (report.documents, report.rows, report.tokens, report.padding_tokens) == (3, 2, 9, 3)
    assert loader.padding == 0.25


def test_without_packing_each_document_has_a_row():
    write("small", [[1, 2], [3, 4, 5]], [[1, 1], [0, 0, 1]])
    (batch,) = make("small", sequence_length=5, shuffle=False, pack=False)
    assert list(batch) == ["input_ids", "labels", "position_ids"]
    assert batch["input_ids"].tolist() == [[1, 2, 0, 0, 0], [3, 4, 5, 0, 0]]
    assert batch["labels"].tolist() == [[-100, 2, -100, -100, -100], [-100, -100, 5, -100, -100]]


@pytest.mark.filterwarnings("ignore::lmprep.DataWarning")
@pytest.mark.parametrize("seed", range(60))
def test_every_batch_has_a_loss_and_every_trained_label_comes(seed):
    rng = random.Random(seed)
    length, overlong = rng.choice([4, 9]), rng.choice(["truncate", "split", "drop"])
    lengths = [2] + [rng.randrange(1, 20) for _ in range(rng.choice([1, 10, 40]))]
    documents = [list(range(100 * n, 100 * n + size)) for n, size in enumerate(lengths)]
    prompts = [0] + [rng.randrange(size + 1) for size in lengths[1:]]
    write(
        "case",
        documents,
        [[int(t % 100 >= p) for t in ids] for ids, p in zip(documents, prompts, strict=True)],
    )
    expected = [
        token
        for ids, prompt in zip(documents, prompts, strict=True)
        if overlong != "drop" or len(ids) <= length
        for token in ids[prompt : None if overlong == "split" else length]
        if token % 100 % length != 0
    ]

    flags = {"sequence_length": length, "overlong": overlong, "batch_size": rng.choice([1, 2, 3])}
    size = rng.choice([1, 2, 5])
    ranks = [make("case", rank=rank, world_size=size, **flags) for rank in range(size)]
    labels = [batch["labels"][batch["labels"] != -100] for step in zip(*ranks, strict=True) for batch in step]
    assert all(map(len, labels))
    found = sorted(token for some in labels for token in some.tolist())
    assert sorted(set(found)) == expected
    if ranks[0].report.rows >= len(labels):
        assert found == expected


def test_a_dataset_without_a_trained_label_is_refused():
    write("prompts", [[1, 2, 3], [4, 5]], [[1, 0, 0], [0, 0]])
    with pytest.raises(lmprep.DataError, match="no row has a label to train on"):
        make("prompts")


def test_overlong_documents():
    write_files(Path(), megatron_files("long", [[[1, 2], [], [3, 4, 5, 6, 7]], [[8], [9]]]))
    with pytest.raises(
        lmprep.DataError, match="1 of 2 documents are longer .* document 0 has the most tokens, 7"
    ):
        make("long", sequence_length=3)
    assert unpacked(make("long", sequence_length=3, overlong="split")) == [[1, 2, 3], [4, 5, 6], [7], [8, 9]]
    with pytest.warns(lmprep.DataWarning, match="truncated, which loses 4 of 9"):
        assert unpacked(make("long", sequence_length=3, overlong="truncate")) == [[1, 2, 3], [8, 9]]
    with pytest.warns(lmprep.DataWarning, match="dropped, which loses 7 of 9"):
        assert unpacked(make("long", sequence_length=3, overlong="drop")) == [[8, 9]]
    with pytest.raises(lmprep.DataError, match="every document is longer"):
        make("long", sequence_length=1, overlong="drop")


def test_truncating_to_the_prompt_gives_a_warning():
    write("long", [[1, 2, 3, 4]] * 3, [[0, 0, 0, 1], [1, 0, 0, 1], [0, 0, 1, 1]])
    with pytest.warns(lmprep.DataWarning) as caught:
        assert make("long", sequence_length=3, overlong="truncate").report.untrained_documents == 2
    assert "2 truncated documents have no token left to train on" in str(caught[1].message)


def test_tokenizes_output_opens_by_its_prefix_and_pads_with_its_delimiter(tool):
    write_files(Path(), {"in": as_jsonl(PROSE[:6])})
    job = f"tokenize --input in --append-eod --tokenizer-model {ROOT}/tests/subwords/models/roberta.json"
    tool(f"{job} --output-prefix whole/p")
    tool(f"cluster --shards 3 --local --keep-shards {job} --output-prefix kept/p")
    whole, kept = (
        make(f"{folder}/p", sequence_length=50, batch_size=99, overlong="split")
        for folder in ("whole", "kept")
    )
    assert digest(whole) == digest(kept)
    assert whole[0]["input_ids"][-1].tolist() == [2] * 50


def test_each_epoch_has_every_document_in_another_order():
    loader = make()
    assert rows(loader) == rows(loader) == rows(loader.epoch(1))
    assert unpacked(loader) == unpacked(loader.epoch(2)) == DOCUMENTS
    assert rows(loader.epoch(2)) != rows(loader) != rows(make(seed=7))
    with pytest.raises(ValueError, match="counted from 1"):
        loader.epoch(0)


@pytest.mark.parametrize("world_size", [2, 5, 7, 20])
@pytest.mark.parametrize("drop_last", [False, True])
def test_ranks_share_the_rows_in_batches_of_one_shape(world_size, drop_last):
    whole = rows(make())
    ranks = [make(rank=rank, world_size=world_size, drop_last=drop_last) for rank in range(world_size)]
    batches = [batch for step in zip(*ranks, strict=True) for batch in step]
    assert all(batch["input_ids"].shape == (2, 16) for batch in batches)
    left_over = len(whole) % (2 * world_size)
    assert left_over != 0
    assert rows(batches) == (whole[:-left_over] if drop_last else whole)


@pytest.mark.parametrize("steps", [0, 1, 5, 99])
def test_a_state_resumes_with_another_world_size_and_batch_size(steps):
    loader = make(world_size=2)
    list(islice(loader.epoch(3), steps))
    ranks = [make(batch_size=3, rank=rank, world_size=3) for rank in range(3)]
    for resumed in ranks:
        resumed.load_state_dict(json.loads(json.dumps(loader.state_dict())))
    assert rows(pickle.loads(pickle.dumps(ranks[0].epoch(3)))) == rows(pickle.loads(pickle.dumps(ranks[0])))
    rest = rows(batch for step in zip(*ranks, strict=True) for batch in step)
    assert rest == rows(make().epoch(3))[4 * steps :]
    assert rows(ranks[0].epoch(4)) == rows(make(batch_size=3, world_size=3).epoch(4))


def test_a_state_of_other_rows_is_refused():
    write("ids", [[token + 1 for token in ids] for ids in DOCUMENTS])
    write("masked", DOCUMENTS, [[1] * len(ids) for ids in DOCUMENTS])
    write("unmasked", DOCUMENTS, [[0] + [1] * (len(ids) - 1) for ids in DOCUMENTS])
    state = make().state_dict()
    others = [make("ids"), make("masked"), make(seed=2), make(shuffle=False), make(sequence_length=17)]
    for other in others:
        with pytest.raises(lmprep.DataError, match="other samples"):
            other.load_state_dict(state)
    with pytest.raises(lmprep.DataError, match="other samples"):
        make("masked").load_state_dict(make("unmasked").state_dict() | {"files_digest": 0})


def test_batches_made_elsewhere_count_only_if_tracked():
    loader = make()
    epoch = loader.epoch(2)
    prefetched = [epoch[0], epoch[1]]
    with pytest.warns(lmprep.DataWarning, match="track"):
        loader.state_dict()
    next(epoch.track(prefetched))
    assert (loader.state_dict()["epoch"], loader.state_dict()["consumed_samples"]) == (2, 2)
