"""TokenLoader's schedule and total_samples, runs too long for an index, and blends of many datasets."""

import json
import os
import pickle
import random
import warnings
from collections import Counter
from itertools import islice
from pathlib import Path

import lmprep
import numpy as np
import pytest
from batches import trainer_cases
from batches.trainer_cases import digest
from subwords.layouts import megatron_files
from support import write_files

LENGTH = 4
FIRST = {"web": 0.8, "code": 0.2}
SECOND = {"web": 0.3, "code": 0.3, "math": 0.4}
THIRD = {"math": 1, "code": 3}
SCHEDULE = {120: SECOND, 160: THIRD}
TOKENS = {"web": range(1, 2002), "code": range(3001, 4002), "math": range(5001, 5402)}


@pytest.fixture(autouse=True)
def data(in_own_folder):
    """No id occurs twice, so an id tells its dataset and its place."""
    for name, ids in TOKENS.items():
        write_files(Path(), megatron_files(name, [[list(ids[at : at + 7])] for at in range(0, len(ids), 7)]))


def make(data=None, **flags):
    return lmprep.TokenLoader(data or FIRST, **{"sequence_length": LENGTH, "num_samples": 200} | flags)


def rows(loader):
    return [tuple(sample["tokens"].tolist()) for sample in loader.samples]


def rows_left(loader):
    return [tuple(row) for batch in loader for row in batch["tokens"].tolist()]


def name_of(row):
    return next(name for name, ids in TOKENS.items() if row[0] in ids)


def state_after(samples, **flags):
    loader = make(**flags)
    list(islice(loader, samples))
    return json.loads(json.dumps(loader.state_dict()))


def test_the_samples_before_a_change_are_the_recorded_ones_of_megatron(tmp_path):
    compared = 0
    for seed, recorded in enumerate(trainer_cases.read_recording("megatron")):
        if recorded == "refused":
            continue
        case = trainer_cases.megatron_case(seed, tmp_path)
        prefixes, weights, flags = case["prefixes"], case["weights"], case["flags"]
        data = dict(zip(prefixes, weights, strict=True)) if weights else prefixes
        count = int(recorded.split()[0])
        total = max(count, flags["num_samples"] or 0) + 9
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", lmprep.DataWarning)
            loader = lmprep.TokenLoader(data, schedule={count: {"web": 1}}, total_samples=total, **flags)
        samples = list(islice(loader.samples, count))
        for sample in samples if len(prefixes) == 1 and not weights else []:
            del sample["dataset_id"]  # which Megatron has only in a blend
        assert recorded.startswith(digest(samples)), seed
        compared += 1
    assert compared > 90


def test_each_dataset_goes_on_where_it_stood():
    changed = rows(make(schedule=SCHEDULE))
    assert len(changed) == 200 and changed[:120] == rows(make())[:120]
    for name in TOKENS:
        own = [row for row in changed if name_of(row) == name]
        assert own and own == rows(make(name, num_samples=None))[: len(own)]


@pytest.mark.parametrize("seed", range(5))
def test_each_mix_holds_at_every_point(seed):
    rng = random.Random(seed)
    schedule = {
        first: {
            name: rng.choice([1, 0.01, rng.random()]) for name in rng.sample(list(TOKENS), rng.randint(1, 3))
        }
        for first in sorted(rng.sample(range(1, 900), 4))
    }
    names = list(map(name_of, rows(make(schedule=schedule, total_samples=1000))))
    for (first, mix), end in zip(schedule.items(), [*list(schedule)[1:], 1000], strict=True):
        taken = Counter()
        for count, name in enumerate(names[first:end], 1):
            taken[name] += 1
            assert name in mix
            assert all(abs(taken[one] - count * mix[one] / sum(mix.values())) < 2 for one in mix)


def test_a_small_weight_holds_through_many_short_phases():
    schedule = {
        first: {"web": 0.99 - first / 4000, "math": 0.01, "code": first / 4000} for first in range(8, 2008, 8)
    }
    taken = Counter(map(name_of, rows(make(schedule=schedule, total_samples=2008))[8:]))
    for name in TOKENS:
        assert abs(taken[name] - sum(8 * mix[name] for mix in schedule.values())) <= 2


def test_nothing_is_repeated_until_a_dataset_has_run_out():
    schedule = {50: {"math": 1}, 90: {"web": 1}, 300: SECOND}
    run = rows(make(schedule=schedule, total_samples=5000))
    for name, ids in TOKENS.items():
        own = [row for row in run if name_of(row) == name]
        size = len(ids) // LENGTH
        passes = [own[at : at + size] for at in range(0, len(own) - size + 1, size)]
        assert len(passes) >= 3 and passes[0] != passes[1] != passes[2]
        assert all(len({token for row in one for token in row}) == size * LENGTH for one in passes)


def test_a_batch_tells_each_rows_dataset():
    for batch in make(schedule={10: {"math": 1, "web": 1}}, batch_size=7):
        assert [list(TOKENS)[number] for number in batch["dataset_id"]] == list(
            map(name_of, batch["tokens"].tolist())
        )
    assert "dataset_id" not in make("web")[0]
    assert make("web", schedule={1: {"math": 1}}, batch_size=2)[0]["dataset_id"].tolist() == [0, 1]


def test_a_dataset_is_the_same_under_any_of_its_names():
    os.symlink(".", "link")
    respelled = {120: {Path("web.bin"): 0.3, "link/code": 0.3, "./math": 0.4}, 160: {"code": 3, "math": 1}}
    assert digest(make(schedule=respelled)) == digest(make(schedule=SCHEDULE))


def test_total_samples_only_extends_a_run():
    longest = rows(make(total_samples=900))
    assert len(longest) == 900 and longest[:200] == rows(make())
    assert longest[:500] == rows(make(total_samples=500))
    assert Counter(map(name_of, longest)) == {"web": 720, "code": 180}
    assert rows(make(schedule=SCHEDULE, total_samples=300))[:200] == rows(make(schedule=SCHEDULE))


@pytest.mark.parametrize(
    ("done", "earlier"),
    [(0, None), (96, None), (120, None), (144, {120: SECOND}), (160, {120: SECOND}), (176, SCHEDULE)],
)
def test_a_state_resumes_under_a_longer_schedule_with_any_world_size(done, earlier):
    flags = {"schedule": SCHEDULE | {232: FIRST}, "total_samples": 280}
    ranks = [make(rank=rank, world_size=4, batch_size=2, **flags) for rank in range(4)]
    for loader in ranks:
        loader.load_state_dict(state_after(done, schedule=earlier))
    rest = rows_left(batch for step in zip(*ranks, strict=True) for batch in step)
    assert rest == rows(make(**flags))[done:]


def test_a_finished_run_goes_on_with_a_second_phase():
    second = make(schedule={200: SECOND}, total_samples=400)
    second.load_state_dict(state_after(200))
    rest = rows_left(pickle.loads(pickle.dumps(second)))
    assert len(rest) == 200 and not set(rest) & set(rows(make()))


def test_a_change_that_lies_ahead_may_be_taken_back():
    loader = make()
    loader.load_state_dict(state_after(120, schedule=SCHEDULE))
    assert rows_left(loader) == rows(make())[120:]


@pytest.mark.parametrize(
    ("saved", "loaded", "words"),
    [
        ({}, {"data": SECOND}, "add it to schedule"),
        ({}, {"schedule": SCHEDULE}, "consumed 130 samples without the change of the mix at sample 120"),
        ({"schedule": SCHEDULE}, {}, "the schedule so far"),
        ({"schedule": SCHEDULE}, {"schedule": {121: SECOND}}, "the schedule so far"),
        ({"schedule": SCHEDULE}, {"schedule": {120: SECOND | {"math": 0.5}}}, "the schedule so far"),
    ],
)
def test_a_state_with_another_past_is_refused(saved, loaded, words):
    with pytest.raises(lmprep.DataError, match=words):
        make(**loaded).load_state_dict(state_after(130, **saved))


def test_a_state_notices_a_change_in_a_dataset_only_once_that_has_joined():
    before, after = (state_after(done, schedule=SCHEDULE) for done in (120, 121))
    write_files(Path(), megatron_files("math", [[[9] * 50]]))
    make(schedule=SCHEDULE).load_state_dict(before)
    with pytest.raises(lmprep.DataError, match="other samples"):
        make(schedule=SCHEDULE).load_state_dict(after)


def test_a_dataset_that_joins_brings_its_mask_and_keeps_the_split():
    with lmprep.Writer("chats", layout="megatron") as writer:
        writer.extend([[n] * 9 for n in range(7000, 7040)], [[0] * 7 + [1] * 2] * 40)
    loader = make(schedule={10: {"chats": 1}}, split="1,1", part="valid")
    for sample in islice(loader.samples, 10, None):
        assert sample["loss_mask"].any() and not sample["loss_mask"].all()
        assert sample["tokens"].min() >= 7020


def test_the_cache_serves_any_schedule():
    schedules = None, SCHEDULE, {120: THIRD}, {120: {"code": 1}}, {50: SECOND}
    for schedule in schedules * 2:
        for total in None, 260:
            flags = {"schedule": schedule, "total_samples": total}
            assert digest(make(cache="cache", **flags)) == digest(make(**flags))


@pytest.mark.parametrize(
    ("flags", "raised", "words"),
    [
        ({"schedule": {0: SECOND}}, ValueError, "give that mix as data"),
        ({"schedule": {-1: SECOND}}, ValueError, "numbers of samples as keys, not -1"),
        ({"schedule": {200: SECOND}}, ValueError, "set total_samples"),
        ({"schedule": {9: {}}}, ValueError, "names no dataset at sample 9"),
        ({"schedule": {9: {"web": 0}}}, ValueError, "make it positive"),
        ({"schedule": {9: {"web": 1, "web.bin": 1}}}, ValueError, "twice at sample 9"),
        ({"schedule": {9: {"absent": 1}}}, FileNotFoundError, "no such dataset"),
        ({"schedule": {9: {"web": "1"}}}, TypeError, "a weight is a number"),
        ({"schedule": {0.5: SECOND}}, TypeError, "schedule maps"),
        ({"schedule": {9: ["web"]}}, TypeError, "schedule maps"),
        ({"total_samples": 199}, ValueError, "at least 200"),
        ({"total_samples": 2**53 + 1}, ValueError, "must not have more than"),
    ],
)
def test_a_wrong_schedule_is_refused(flags, raised, words):
    with pytest.raises(raised, match=words):
        make(**flags)


def test_a_run_resumes_at_once_far_beyond_32_bits():
    flags = {"schedule": {40: THIRD, 2**45: FIRST}, "total_samples": 2**50, "batch_size": 4}
    far = 2**38
    loader = make(**flags)
    loader.load_state_dict(state_after(11, **flags) | {"consumed_samples": 4 * far})
    assert len(loader) == 2**48
    rest = list(islice(loader, 50))
    assert digest(rest) == digest(loader[far + step] for step in range(50))
    assert Counter(map(name_of, rows_left(rest))) == {"math": 50, "code": 150}


@pytest.mark.parametrize("mix", ["web", FIRST])
def test_more_samples_than_an_index_can_number(mix):
    with pytest.warns(lmprep.DataWarning, match="not Megatron's"):
        samples = make(mix, num_samples=2**34).samples
    assert len(samples) >= 2**34
    per_pass = 500 if mix == "web" else 625
    for first in 0, 2**33 // per_pass * per_pass:
        web = [samples[first + number] for number in range(per_pass)]
        web = [sample for sample in web if sample["tokens"][0] in TOKENS["web"]]
        assert all((sample["labels"] == sample["tokens"] + 1).all() for sample in web)
        starts = [int(sample["tokens"][0]) for sample in web]
        assert starts != sorted(starts) == list(range(1, 2001, LENGTH))


def megatrons_picks(weights, count, sizes=None):
    """Megatron's rule: the first of the datasets that lag most. With `sizes`, one drops out at its end."""
    taken = np.zeros(len(weights))
    picks = []
    for number in range(count):
        lags = weights * max(number, 1) - taken
        picks.append(int(np.argmax(lags if sizes is None else np.where(taken < sizes, lags, -np.inf))))
        taken[picks[-1]] += 1
    return picks


@pytest.mark.parametrize("kind", ["equal", "few values", "random", "skewed", "by size"])
@pytest.mark.parametrize("datasets", [49, 130])
def test_a_blend_of_many_datasets_picks_as_megatron_does(datasets, kind):
    rng = np.random.default_rng(datasets)
    sizes = rng.integers(1, 60, datasets)
    for number, size in enumerate(sizes):
        write_files(Path(), megatron_files(f"d{number}-", [[[1] * (size * LENGTH + 1)]]))
    names = [f"d{number}-" for number in range(datasets)]
    if kind == "by size":
        loader = make(names, num_samples=None)
        expected = megatrons_picks(sizes / sizes.sum(), sizes.sum(), sizes)
    else:
        weights = {
            "equal": np.ones(datasets),
            "few values": rng.choice([0.1, 0.2, 0.3], datasets),
            "random": rng.random(datasets),
            "skewed": rng.random(datasets) ** 9,
        }[kind]
        loader = make(dict(zip(names, weights, strict=True)), num_samples=5000, mid_level_dataset_surplus=1)
        for _ in range(2):
            weights = weights / weights.sum()
        expected = megatrons_picks(weights, len(loader.samples))
    assert [sample["dataset_id"] for sample in loader.samples] == expected
