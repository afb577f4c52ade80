"""What the four loaders do alike: indexing, iterating, resuming, the delimiter, and their refusals."""

import os
import pickle
import subprocess
import sys
from itertools import islice
from pathlib import Path

import lmprep
import numpy as np
import pytest

SENTENCES = [[n + 10] * (n % 7 + 1) + [2] for n in range(60)]
ARGUMENTS = {
    "TokenLoader": {"sequence_length": 8, "batch_size": 2},
    "PackedLoader": {"sequence_length": 8, "batch_size": 2},
    "LanguageModelLoader": {"tokens_per_sample": 8, "max_sentences": 2},
    "TranslationLoader": {"max_sentences": 2},
}


@pytest.fixture(params=ARGUMENTS)
def name(request, in_own_folder):
    for stem in "train", "train.a-b.a", "train.a-b.b":
        with lmprep.Writer(f"data/{stem}") as writer:
            writer.extend(SENTENCES)
    return request.param


@pytest.fixture
def make(name):
    prefix = "data/train.a-b" if name == "TranslationLoader" else "data/train"
    return lambda **flags: getattr(lmprep, name)(prefix, **ARGUMENTS[name] | flags)


def ids(batches):
    return [batch.get("labels", batch.get("target")).tolist() for batch in batches]


def test_an_index_is_the_same_step_after_a_resume(make):
    loader = make(rank=1, world_size=2)
    steps = len(loader) - 1  # fairseq's last batch may be empty
    whole = ids(islice(loader.epoch(1), steps))
    assert steps > 5 and ids(loader[step] for step in range(steps)) == whole
    assert ids(islice(loader, 3)) == whole[:3]

    resumed = make(rank=1, world_size=2)
    resumed.load_state_dict(loader.state_dict())
    for copy in pickle.loads(pickle.dumps(resumed)), resumed:
        assert len(copy) == len(loader) == len(copy.epoch(1)) + 3
        assert ids(copy[step] for step in range(steps)) == whole
        assert copy.state_dict() == loader.state_dict()
        assert ids(islice(copy, steps - 3)) == whole[3:]


def test_track_counts_from_a_loaded_state_on(make):
    loader, resumed = make(), make()
    list(islice(loader, 2))
    resumed.load_state_dict(loader.state_dict())
    list(islice(resumed.track(range(100)), 3))
    list(islice(loader, 5))
    assert resumed.state_dict() == loader.state_dict()


def test_every_loader_takes_and_tells_the_delimiter(name, make):
    assert make(delimiter=7).delimiter == 7
    if name != "PackedLoader":
        keyword = "eod" if name == "TokenLoader" else "eos"
        assert ids(make(delimiter=7)) == ids(make(**{keyword: 7}))
        with pytest.raises(lmprep.UsageError, match="two names for one id"):
            make(delimiter=7, **{keyword: 8})


def test_an_epoch_without_a_step_is_refused(name, make):
    flags = {} if name == "TokenLoader" else {"drop_last": True}
    with pytest.raises(lmprep.DataError, match="there is no batch"):
        iter(make(world_size=100, **flags))


def cached_files():
    return {path.name: path.stat().st_ino for path in Path("cache").glob("*.index")}


def test_ranks_share_their_plan_through_a_cache(make):
    assert ids(make(cache="cache")) == ids(make())
    built = cached_files()
    flags = {"rank": 1, "world_size": 2}
    loader = make(cache="cache", **flags)
    assert ids(islice(loader, 5)) == ids(islice(make(**flags), 5))
    make().load_state_dict(loader.state_dict())
    assert built and cached_files() == built
    assert all(name in Path("/proc/self/maps").read_text() for name in built)


OTHER_PLANS = {
    "TokenLoader": [{"sequence_length": 9}],
    "PackedLoader": [{"sequence_length": 9}, {"pack": False}]
    + [{"sequence_length": 5, "overlong": choice} for choice in ("split", "truncate", "drop")],
    "LanguageModelLoader": [{"tokens_per_sample": 9}, {"sample_break_mode": "eos"}, {"max_sentences": 3}]
    + [{"max_tokens": 8}, {"max_sentences": 3, "required_batch_size_multiple": 2}],
    "TranslationLoader": [{"max_source_positions": 5}, {"max_target_positions": 4}, {"max_tokens": 7}],
}


@pytest.mark.filterwarnings("ignore::lmprep.DataWarning")
def test_a_cached_plan_is_never_stale(name, make):
    for flags in [{}, {"seed": 5}, *OTHER_PLANS[name]] * 2:
        cached, plain = make(cache="cache", **flags), make(**flags)
        assert ids(cached) == ids(plain) and cached.state_dict() == plain.state_dict()
        assert cached.epoch(1).skipped == plain.epoch(1).skipped
    for stem in "train", "train.a-b.b":
        times = os.stat(f"data/{stem}.bin")
        with lmprep.Writer(f"data/{stem}", overwrite=True) as writer:
            writer.extend(SENTENCES[::-1])
        for suffix in ".bin", ".idx":
            os.utime(f"data/{stem}{suffix}", ns=(times.st_atime_ns, times.st_mtime_ns))
    assert ids(make(cache="cache")) == ids(make())


def test_a_damaged_manifest_is_refused(make):
    for path in Path("data/.lmprep").glob("*.json"):
        path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(lmprep.DataError, match="manifest is damaged"):
        make()


def test_a_state_notices_one_changed_id_among_millions(name, make):
    tokens = np.full(5_000_000, 4, "uint16")
    loaders = []
    for _ in range(2):
        for stem in "train", "train.a-b.a", "train.a-b.b":
            with lmprep.Writer(f"data/{stem}", vocab_size=10, overwrite=True) as writer:
                writer.extend(tokens.reshape(-1, 1000))
        length = {key: 1000 for key in ("sequence_length", "tokens_per_sample") if key in ARGUMENTS[name]}
        loaders.append(make(**length))
        loaders[-1].load_state_dict(loaders[-1].state_dict())
        tokens[17_000] = 5  # between two of the runs that the fingerprint reads
    with pytest.raises(lmprep.DataError, match="belongs to other"):
        loaders[1].load_state_dict(loaders[0].state_dict())


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("TokenLoader('a', sequence_length=2, num_samples=2**30)", "the loader's index"),
        ("PackedLoader('a', sequence_length=2**15, batch_size=2**15)[0]", "a batch"),
    ],
)
def test_a_lack_of_memory_names_its_cause(call, words):
    with lmprep.Writer("a") as writer:
        writer.extend(SENTENCES)
    limit = "import resource; resource.setrlimit(resource.RLIMIT_AS, (2**29, 2**29))"
    command = [sys.executable, "-c", f"import lmprep; {limit}; lmprep.{call}"]
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False)
    assert f"OutOfMemoryError: out of memory for {words}" in done.stderr
