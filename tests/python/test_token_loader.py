"""TokenLoader: Megatron's samples, resuming, the cache, and refusals."""

import json
import multiprocessing
import pickle
import random
import shutil
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from itertools import islice
from operator import getitem
from pathlib import Path

import lmprep
import numpy as np
import pytest
from batches import trainer_cases
from batches.trainer_cases import digest
from subwords.layouts import megatron_files, read_texts
from subwords.texts import PROSE, as_jsonl
from support import ROOT, SAMPLES, write_files

MODELS = ROOT / "tests/subwords/models"
TOKENIZE = f"tokenize --input in --tokenizer-model {MODELS}/gpt2.json"
DOCUMENTS = [[[n + 1] * (n % 11) + [0]] for n in range(90)]


@pytest.fixture(autouse=True)
def data(in_own_folder):
    files = megatron_files("a", DOCUMENTS) | megatron_files("b", DOCUMENTS[::-2])
    write_files(Path(), files | {"in": as_jsonl(PROSE[:6])})


def make(data=None, **flags):
    blend = {"a": 0.7, "b": 0.3} if data is None else data
    return lmprep.TokenLoader(blend, **{"sequence_length": 8, "batch_size": 2, "num_samples": 100} | flags)


def rows(batches):
    return [row for batch in batches for row in batch["tokens"].tolist()]


def ask_lmprep(case):
    weights = case["weights"]
    data = dict(zip(case["prefixes"], weights, strict=True)) if weights else case["prefixes"]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lmprep.DataWarning)
        try:
            loader = lmprep.TokenLoader(data, **case["flags"])
        except lmprep.Error:
            return "refused"
    fills_a_step = len(loader.samples) >= case["flags"]["batch_size"] * case["flags"]["world_size"]
    batches = list(loader) if fills_a_step else []
    rank, world_size, size = (case["flags"][key] for key in ("rank", "world_size", "batch_size"))
    for step, batch in enumerate(batches):  # the oracle has dataset_id only in its samples
        samples = [loader.samples[(step * world_size + rank) * size + row] for row in range(size)]
        assert list(batch.pop("dataset_id", [None] * size)) == [one.get("dataset_id") for one in samples]
    return f"{digest(loader.samples)} {digest(batches)}"


def test_recorded_samples_and_batches(tmp_path):
    for seed, recorded in enumerate(trainer_cases.read_recording("megatron")):
        assert ask_lmprep(trainer_cases.megatron_case(seed, tmp_path)) == recorded, seed


@pytest.mark.torch
def test_random_settings_give_megatrons_samples(torch_python, tmp_path):
    cases = [trainer_cases.megatron_case(seed, tmp_path) for seed in range(600)]
    answers = trainer_cases.ask_oracle(torch_python, "megatron", cases)
    assert answers.count("refused") < len(cases) / 5
    for case, answer in zip(cases, answers, strict=True):
        assert ask_lmprep(case) == answer, case
    recorded = trainer_cases.read_recording("megatron")
    assert answers[: len(recorded)] == recorded


def test_batches_have_one_shape_and_outlive_their_loader():
    batches = list(make(batch_size=7))
    assert len(batches) == 14
    for batch in batches:
        assert batch.pop("dataset_id").shape == (7,)
        assert list(batch) == ["tokens", "labels", "loss_mask", "position_ids"]
        assert all(array.shape == (7, 8) and array.flags.writeable for array in batch.values())
        assert (batch["tokens"][:, 1:] == batch["labels"][:, :-1]).all()


def test_samples_are_indexed_as_a_list_is():
    samples = make().samples
    assert digest([samples[-1]]) == digest([samples[99]])
    with pytest.raises(IndexError):
        samples[100]


def test_tokenizes_output_opens_by_its_prefix_and_names_its_eod(tool):
    tool(f"{TOKENIZE} --append-eod --output-prefix out/p")
    write_files(Path(), megatron_files("plain", [[ids] for ids in read_texts("out/p_text_document")]))
    flags = {"eod_mask_loss": True, "reset_position_ids": True, "cu_seqlens": True}
    expected = digest(make("plain", eod=0, **flags))
    assert digest(make("out/p", **flags)) == digest(make(Path("out/p_text_document"), **flags)) == expected
    with pytest.raises(lmprep.UsageError, match="no manifest names one; set eod"):
        make("plain", **flags)
    with pytest.raises(lmprep.UsageError, match="eod is 5, but the data's delimiter is 0"):
        make("out/p", eod=5, **flags)
    with pytest.raises(FileNotFoundError, match="folder holds p_text_document"):
        make("out/q")


@pytest.mark.parametrize(
    ("job", "output", "name"),
    [
        (f"{TOKENIZE} --append-eod", "--output-prefix {}/p", "p"),
        (f"preprocess --only-source --trainpref {SAMPLES}/wiki.train.tokens", "--destdir {}", "train"),
        (f"preprocess --only-source --trainpref {SAMPLES}/wiki.train.tokens", "--destdir {}", ""),
    ],
)
def test_kept_shards_count_as_one_dataset(tool, job, output, name):
    tool(f"{job} {output.format('whole')}")
    tool(f"cluster --shards 3 --local --keep-shards {job} {output.format('kept')}")
    whole, kept = (make(f"{folder}/{name}", split="2,1", eod_mask_loss=True) for folder in ("whole", "kept"))
    assert digest(kept) == digest(whole)
    kept.load_state_dict(whole.state_dict())


def test_any_family_will_do(tool):
    sequences = [ids for (ids,) in DOCUMENTS]
    for layout in "mmap", "lazy":
        with lmprep.Writer(layout, layout=layout) as writer:
            writer.extend(sequences)
    np.concatenate(sequences).astype("uint16").tofile("val.bin")
    expected = digest(make(["a", "b"], eod=0, num_samples=None))
    for name in "mmap", "lazy", "val":
        assert digest(make([name, "b"], eod=0, num_samples=None)) == expected

    for family in "nanogpt", "llmc", "datatrove", "olmo":
        tool(f"{TOKENIZE} --format {family} --output-prefix {family}/p")
        write_files(
            Path(), megatron_files("same", [[ids.tolist()] for ids in lmprep.Dataset(f"{family}/p_train")])
        )
        assert digest(make(f"{family}/p", eod_mask_loss=True)) == digest(
            make("same", eod=0, eod_mask_loss=True)
        )


def test_a_blends_ids_must_mean_the_same(tool):
    tool(f"{TOKENIZE} --append-eod --output-prefix gpt2/p")
    tool(f"{TOKENIZE} --output-prefix bare/p")
    tool(f"tokenize --input in --append-eod --tokenizer-model {MODELS}/neox.json --output-prefix neox/p")
    tool(f"--only-source --trainpref {SAMPLES}/wiki.train.tokens --destdir words")
    with pytest.raises(lmprep.DataError, match="its tokenizer differs"):
        make({"gpt2/p": 1, "neox/p": 1})
    with pytest.raises(lmprep.DataError, match="its ids are a dictionary's"):
        make({"gpt2/p": 1, "words/train": 1})
    with pytest.warns(lmprep.DataWarning, match="its documents do not end as"):
        make({"gpt2/p": 1, "bare/p": 1})


@pytest.mark.parametrize("steps", [0, 1, 7, 16])
def test_a_state_resumes_with_another_world_size_and_batch_size(steps):
    whole = rows(make(batch_size=1))
    loader = make(batch_size=3, rank=1, world_size=2)
    list(islice(loader, steps))
    state = json.loads(json.dumps(loader.state_dict()))
    assert state["consumed_samples"] == 6 * steps

    ranks = [make(batch_size=1, rank=rank, world_size=4) for rank in range(4)]
    for resumed in ranks:
        resumed.load_state_dict(state)
        assert resumed.state_dict() == state
        assert len(resumed.epoch(1)) == (100 - 6 * steps) // 4
    rest = rows(batch for step in zip(*ranks, strict=True) for batch in step)
    assert rest == whole[6 * steps :][: (100 - 6 * steps) // 4 * 4]


@pytest.mark.parametrize(
    ("flags", "change", "words"),
    [
        ({"seed": 1}, {}, "other samples"),
        ({"sequence_length": 9}, {}, "other samples"),
        ({"num_samples": 1000}, {}, "other samples"),
        ({"split": "9,1"}, {}, "other samples"),
        ({"data": {"a": 0.71, "b": 0.29}}, {}, "other samples"),
        ({"data": {"b": 0.3, "a": 0.7}}, {}, "other samples"),
        ({}, {"consumed_samples": 101}, "there are only 100"),
        ({}, {"version": 2}, "version 2"),
        ({}, {"consumed_samples": None}, "has the keys"),
    ],
)
def test_a_state_of_other_samples_is_refused(flags, change, words):
    with pytest.raises(lmprep.DataError, match=words):
        make(**flags).load_state_dict(make().state_dict() | change)


def test_one_changed_id_among_millions_is_refused_but_a_bare_copy_is_not():
    ids = np.ones(5_000_000, "uint16")
    for name in "first", "changed":
        with lmprep.Writer(f"{name}/train", vocab_size=10) as writer:
            writer.add(ids)
        ids[17_000] = 2  # between two of the runs that the fingerprint reads
    shutil.copytree("first", "copy", ignore=shutil.ignore_patterns(".lmprep"))
    first, changed, copy = (
        make(f"{name}/train", sequence_length=4096) for name in ("first", "changed", "copy")
    )
    assert changed.state_dict()["fingerprint"] == first.state_dict()["fingerprint"]
    copy.load_state_dict(first.state_dict())
    with pytest.raises(lmprep.DataError, match="other samples"):
        changed.load_state_dict(first.state_dict())


def cached_digest(rank):
    return digest(make(cache="cache", rank=rank, world_size=3))


def cache_files():
    return {path.name: path.stat().st_ino for path in Path("cache").glob("*.index")}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_ranks_share_one_mapped_index():
    with ProcessPoolExecutor(3, multiprocessing.get_context("fork")) as pool:
        found = list(pool.map(cached_digest, range(3)))
    assert found == [digest(make(rank=rank, world_size=3)) for rank in range(3)]
    built = cache_files()
    (name,) = built
    loader = make(cache="cache", batch_size=5)
    assert cache_files() == built
    assert name in Path("/proc/self/maps").read_text()
    assert digest(loader) == digest(make(batch_size=5))


def test_the_cache_is_never_stale():
    make(cache="cache")
    for flags in {"seed": 2}, {"num_samples": 101}, {"split": "8,2"}, {"split": "8,2", "part": "valid"}:
        assert digest(make(cache="cache", **flags)) == digest(make(**flags))
    write_files(Path(), megatron_files("a", DOCUMENTS[::-1]))
    assert digest(make(cache="cache")) == digest(make())
    assert len(cache_files()) == 6


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-4], lambda data: data[:-1] + b"\x7f"]
)
def test_a_damaged_cache_is_built_again(damage):
    make(cache="cache")
    (path,) = Path("cache").glob("*.index")
    sound = path.read_bytes()
    path.write_bytes(damage(sound))
    with pytest.warns(lmprep.DataWarning, match="damaged"):
        assert digest(make(cache="cache")) == digest(make())
    assert path.read_bytes() == sound


def bytes_read():
    return int(Path("/proc/self/io").read_text().split()[1])


def test_with_a_cache_a_flat_files_ids_are_not_read_again():
    ids = np.full(4_000_000, 5, "uint16")
    ids[::1000] = 9
    header = np.zeros(256, "int32")
    header[:3] = 20240520, 1, len(ids)  # llm.c's
    Path("flat.bin").write_bytes(header.tobytes() + ids.tobytes())
    read = []
    for _ in range(2):
        before = bytes_read()
        loader = make("flat", sequence_length=4096, delimiter=9, cache="cache")
        read.append(bytes_read() - before)
    assert read[0] >= ids.nbytes > 50 * read[1]
    assert digest(loader) == digest(make("flat", sequence_length=4096, delimiter=9))
    assert digest(make("flat", delimiter=6, cache="cache").samples[n] for n in range(9)) == digest(
        make("flat", delimiter=6).samples[n] for n in range(9)
    )


def test_a_pickle_keeps_the_place_and_refuses_other_data():
    loader = make()
    whole = rows(loader)
    list(islice(loader, 3))
    loader.load_state_dict(loader.state_dict())
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert rows(pool.map(getitem, [loader] * 2, [3, 4])) == whole[6:10]
    assert rows(pickle.loads(pickle.dumps(loader))) == whole[6:]
    pickled = pickle.dumps(loader)
    write_files(Path(), megatron_files("a", DOCUMENTS[::-1]))
    with pytest.raises(lmprep.DataError, match="other samples"):
        pickle.loads(pickled)


@pytest.mark.parametrize(
    ("flags", "raised", "words"),
    [
        ({"rank": 1}, ValueError, "rank 1 is not below world_size 1"),
        ({"sequence_length": 0}, ValueError, "at least 1"),
        ({"batch_size": 0}, ValueError, "at least 1"),
        ({"batch_size": 2**30}, ValueError, "must not be above"),
        ({"num_samples": 0}, ValueError, "at least 1"),
        ({"num_samples": None}, ValueError, "weights need num_samples"),
        ({"data": []}, ValueError, "at least one dataset"),
        ({"data": {"a", "b"}}, TypeError, "as a list"),
        ({"data": {"a": 1, "b": 0}}, ValueError, "make it positive"),
        ({"data": {"a": float("nan")}}, ValueError, "make it positive"),
        ({"data": {"a": "1"}}, TypeError, "a weight is a number"),
        ({"data": "c"}, FileNotFoundError, "no such dataset"),
        ({"split": "train"}, ValueError, "part chooses among them"),
        ({"split": "1,1,1,1"}, ValueError, "969,30,1"),
        ({"part": "valid"}, ValueError, "'valid' has no share"),
        ({"part": "dev"}, ValueError, "'valid'"),
        ({"split": "9999,1", "part": "valid"}, lmprep.DataError, "has no tokens"),
        (
            {"data": "a", "num_samples": None, "sequence_length": 9999},
            lmprep.DataError,
            "one sample takes 10000",
        ),
    ],
)
def test_wrong_settings_are_refused(flags, raised, words):
    with pytest.raises(raised, match=words):
        make(**flags)


def test_fewer_samples_than_asked_for_give_a_warning():
    with pytest.warns(lmprep.DataWarning, match="only if they have weights") as caught:
        make(["a", "b"], num_samples=10**6)
    assert caught[0].filename == __file__


def test_an_eod_is_found_at_every_place_of_a_long_row():
    write_files(Path(), megatron_files("long", [[[5] * length + [7]] for length in range(150)]))
    loader = make("long", sequence_length=200, num_samples=None, eod=7, eod_mask_loss=True)
    assert len(loader) > 20
    for batch in loader:
        assert (batch["loss_mask"] == (batch["tokens"] != 7)).all()


def test_each_dataset_of_a_blend_has_its_own_eod(tool):
    tokenizer = lmprep.Tokenizer(MODELS / "roberta.json")
    job = f"tokenize --input in --tokenizer-model {MODELS}/roberta.json"
    job += " --tokenizer-hf-no-include-special-tokens"
    for name, token in ("one", "</s>"), ("other", "<s>"):
        tool(f"{job} --append-eod --eod-token {token} --output-prefix {name}/p")
    tool(f"{job} --output-prefix bare/p")
    with pytest.warns(lmprep.DataWarning, match="do not end as"):
        loader = make({"one/p": 1, "other/p": 1}, eod_mask_loss=True)
    for sample in loader.samples:
        eod = (tokenizer.eos, tokenizer.bos)[sample["dataset_id"]]
        assert (sample["loss_mask"] == (sample["tokens"] != eod)).all()
    with pytest.raises(lmprep.UsageError, match="bare/p.* set eod"):
        make({"one/p": 1, "bare/p": 1}, reset_position_ids=True)


def write_with_and_without_mask(rng, longest_prompt):
    """An id is odd where it is trained on."""
    documents = [
        [2 * rng.randrange(1, 99) for _ in range(rng.randrange(longest_prompt))]
        + [2 * rng.randrange(99) + 1 for _ in range(rng.randrange(4))]
        for _ in range(50)
    ]
    for name in "masked", "plain":
        with lmprep.Writer(name, layout="megatron", overwrite=True) as writer:
            writer.extend(
                documents, [[token % 2 for token in ids] for ids in documents] if name == "masked" else None
            )


@pytest.mark.parametrize(
    "flags", [{}, {"eod": 1, "eod_mask_loss": True}, {"pad": 3}, {"split": "1,1", "part": "valid"}]
)
@pytest.mark.parametrize("longest_prompt", [3, 40])
def test_a_mask_is_applied_to_megatrons_samples_and_those_without_loss_go(longest_prompt, flags):
    write_with_and_without_mask(random.Random(1), longest_prompt)
    expected = [
        sample | {"loss_mask": sample["loss_mask"] * (sample["labels"] % 2 == 1)}
        for sample in make("plain", num_samples=None, **flags).samples
    ]
    trained = [sample for sample in expected if sample["loss_mask"].any()]
    assert (len(trained) < len(expected)) == (longest_prompt == 40)
    for cache in None, "cache", "cache":
        make("plain", num_samples=None, cache=cache, **flags)
        assert digest(make("masked", num_samples=None, cache=cache, **flags).samples) == digest(trained)


def test_a_blend_with_a_mask_keeps_its_weights_and_its_length():
    write_with_and_without_mask(random.Random(2), 40)
    assert len(make("masked", num_samples=120).samples) >= 120
    samples = list(make({"masked": 3, "plain": 1}, num_samples=400).samples)
    assert [sample["dataset_id"] for sample in samples].count(0) == 300 and len(samples) == 400
    for sample in samples:
        assert sample["loss_mask"].any()
        assert (sample["loss_mask"] == ((sample["labels"] % 2 == 1) | (sample["dataset_id"] == 1))).all()


@pytest.mark.parametrize("format_name", ["megatron", "datatrove", "olmo"])
def test_the_mask_of_every_format_is_applied_across_shards(tool, format_name):
    records = [{"prompt": "one two " * (n % 5 + 1), "completion": "\n" * (n % 3 + 1)} for n in range(30)]
    Path("pairs").write_text("".join(json.dumps(record) + "\n" for record in records))
    flags = f"--prompt-key prompt --completion-key completion --format {format_name} --shard-tokens 100"
    tool(f"tokenize --input pairs --tokenizer-model {MODELS}/gpt2.json {flags} --output-prefix sft/p")
    tokenizer = lmprep.Tokenizer(MODELS / "gpt2.json")
    for batch in make("sft/p"):
        for label, has_loss in zip(batch["labels"].ravel(), batch["loss_mask"].ravel(), strict=True):
            text = tokenizer.decode([label], skip_special_tokens=True)
            if text != " ":  # which may be the prompt's or the completion's
                assert has_loss == (text.strip() == "")


@pytest.mark.parametrize(
    ("commands", "is_refused"),
    [
        (["select c --tokens 5000 --output last"], True),
        (["select c --tokens 200 --output last"], False),
        (["select c --split-long 4 --output cut", "select cut --shuffle --output last"], True),
        (["select c d --weights 1 9 --tokens 900 --output last"], True),
        (["select c d --weights 1 2 --tokens 300 --output last"], False),
        (["select c --tokens 5000 --shard-tokens 2000 --output last"], True),
        (["select c --tokens 5000 --output mix", "merge d mix --output last"], True),
        (["select c --tokens 5000 --output mix", "select mix --shuffle --output last"], True),
        (["select c --tokens 5000 --output mix", "select mix --dedup exact --output last"], False),
    ],
)
@pytest.mark.parametrize("is_of_release_0_2", [False, True])
def test_a_validation_part_of_repeated_rows_is_refused(tool, commands, is_refused, is_of_release_0_2):
    for name, first in ("c", 1), ("d", 100):
        with lmprep.Writer(name, layout="megatron", vocab_size=200) as writer:
            writer.extend([first + n] * 10 for n in range(50))
    tool(commands[0])
    for path in Path(".lmprep").glob("*.json") if is_of_release_0_2 else []:
        manifest = json.loads(path.read_text())
        manifest.pop("repeated_rows", None)
        path.write_text(json.dumps(manifest))
    for command in commands[1:]:
        tool(command)

    make("last", split="2,1,1")
    make("last", split="0,1", part="valid")
    for part in "valid", "test":
        with pytest.raises(lmprep.DataError, match="--valid-fraction") if is_refused else nullcontext():
            make({"a": 1, "last": 1}, split="2,1,1", part=part)


def test_a_dataset_may_be_named_by_one_of_its_files():
    assert rows(make("a.bin")) == rows(make("a.idx")) == rows(make("a"))
