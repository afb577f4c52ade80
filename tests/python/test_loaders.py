"""The loaders: fairseq's batches, resuming, other processes, and refusals."""

import json
import multiprocessing
import pickle
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from itertools import islice
from operator import getitem
from pathlib import Path

import lmprep
import numpy as np
import pytest
from batches import cases
from batches.summary import describe
from support import ROOT, SAMPLES


@pytest.fixture
def make_loader():
    lmprep.preprocess(trainpref=SAMPLES / "wiki.train.tokens", destdir="data", only_source=True)
    return lambda **flags: lmprep.LanguageModelLoader(
        "data", **{"tokens_per_sample": 8, "max_tokens": 24} | flags
    )


def write(prefix, sentences, **flags):
    with lmprep.Writer(prefix, **flags) as writer:
        writer.extend(sentences)


def described(batches):
    return [describe(batch) for batch in batches]


@pytest.mark.parametrize(("seed", "recorded"), list(enumerate(cases.read_recording())), ids=lambda _: "")
def test_recorded_batches(seed, recorded, tmp_path):
    assert cases.ask_lmprep(cases.make_case(seed, tmp_path)) == recorded


@pytest.mark.fairseq
def test_random_settings_give_fairseqs_batches(fairseq_prefix, tmp_path):
    made = [cases.make_case(seed, tmp_path) for seed in range(1500)]
    answers = cases.ask_fairseq(fairseq_prefix / "bin/python", made)
    for case, answer in zip(made, answers, strict=True):
        assert cases.ask_lmprep(case) == answer, case
    assert answers[: len(cases.RECORDED_SEEDS)] == cases.read_recording()


def test_a_batch_is_writable_and_outlives_its_loader():
    write("data/train", [[10, 11, 12, 99], [13, 99]])
    loader = lmprep.LanguageModelLoader("data", tokens_per_sample=4, pad=-100, eos=99)
    (batch,) = loader.epoch(1)
    del loader
    assert batch["net_input"]["src_tokens"].tolist() == [[99, 13, -100, -100], [99, 10, 11, 12]]
    assert batch["target"].tolist() == [[13, 99, -100, -100], [10, 11, 12, 99]]
    assert batch["target"].flags.writeable and batch["target"].flags.c_contiguous


def test_long_samples_are_skipped_and_counted_past_16_bits():
    lengths = [65536 + 3, 5, 65536 * 2, 70000, 65535]
    write("data/train", [np.full(length, 4) for length in lengths])
    loader = lmprep.LanguageModelLoader(
        "data", tokens_per_sample=70000, sample_break_mode="eos", max_tokens=None, max_sentences=8
    )
    with pytest.warns(lmprep.DataWarning, match="1 samples are too long"):
        (batch,) = loader.epoch(1)
    assert batch["net_input"]["src_lengths"].tolist() == [5, 65535, 65539, 70000]
    assert loader.skipped == 1


@pytest.mark.parametrize(
    ("stem", "layout", "flags", "words"),
    [
        ("valid", "mmap", {"tokens_per_sample": 10}, "or set skip_overlong"),
        ("test1", "mmap", {"max_tokens": 10}, "raise max_tokens, or set skip_overlong"),
        ("train", "megatron", {"tokens_per_sample": 10}, "or set skip_overlong"),
        ("train", "mmap", {}, "raise max_tokens from its default of 8192"),
        ("train", "mmap", {"tokens_per_sample": 2}, "2 of 2 samples are too long"),
    ],
)
def test_long_samples_are_not_skipped_unasked_where_that_spoils_the_result(stem, layout, flags, words):
    write(f"data/{stem}", [[4] * 5, [4] * 9000], layout=layout)
    flags = {"sample_break_mode": "eos", "tokens_per_sample": 9000, "pad": 1, "eos": 2} | flags
    with pytest.raises(lmprep.DataError, match=words):
        lmprep.LanguageModelLoader("data", stem, **flags).epoch(1)
    with pytest.warns(lmprep.DataWarning, match="are skipped"):
        assert lmprep.LanguageModelLoader("data", stem, skip_overlong=True, **flags).skipped != 0


def test_empty_sentences_make_no_batch_without_a_token():
    write("data/train", [[], [4, 2], [], []])
    loader = lmprep.LanguageModelLoader("data", sample_break_mode="eos", max_sentences=2)
    assert [batch["ntokens"] for batch in loader] == [2] and loader.skipped == 0
    write("data/train.a-b.a", [[4, 2], [5, 2]])
    write("data/train.a-b.b", [[], [6, 2]])
    assert [batch["id"].tolist() for batch in lmprep.TranslationLoader("data", max_sentences=1)] == [[1]]


def test_a_dataset_with_a_mask_is_refused():
    for stem in "train", "train.a-b.a", "train.a-b.b":
        with lmprep.Writer(f"data/{stem}", layout="megatron") as writer:
            writer.add([4, 5, 2], [0, 1, 1])
    for make in lmprep.LanguageModelLoader, lmprep.TranslationLoader:
        with pytest.raises(lmprep.DataError, match="has a loss mask.*PackedLoader"):
            make("data", pad=1, eos=2)


def test_a_state_resumes_at_every_step(make_loader):
    flags = {"rank": 2, "world_size": 3}
    loader = make_loader(**flags)
    whole, following = described(loader.epoch(2)), described(loader.epoch(3))
    assert len(whole) > 5
    for steps in range(len(whole) + 1):
        list(islice(loader.epoch(2), steps))
        resumed = make_loader(**flags)
        resumed.load_state_dict(json.loads(json.dumps(loader.state_dict())))
        assert resumed.state_dict() == loader.state_dict()
        assert len(resumed.epoch(2)) == len(whole) - steps
        assert described(resumed.epoch(2)) == whole[steps:]
        assert described(resumed.epoch(3)) == following
        assert described(resumed.epoch(2)) == whole


def test_a_state_resumes_on_more_ranks_without_loss_or_repeats(make_loader):
    whole = described(make_loader().epoch(1))
    loader = make_loader(world_size=2)
    list(islice(loader.epoch(1), 2))
    ranks = [make_loader(rank=rank, world_size=3) for rank in range(3)]
    for resumed in ranks:
        resumed.load_state_dict(loader.state_dict())
    steps = zip(*(resumed.epoch(1) for resumed in ranks), strict=True)
    assert described(batch for step in steps for batch in step if batch) == whole[4:]


@pytest.mark.parametrize(
    ("flags", "change", "words"),
    [
        ({"seed": 2}, {}, "other batches"),
        ({"max_tokens": 128}, {}, "other batches"),
        ({"shuffle": False}, {}, "other batches"),
        ({}, {"batches_done": 10**6}, "other batches"),
        ({}, {"version": 2}, "version 2"),
        ({}, {"epoch": None}, "has the keys"),
    ],
)
def test_a_state_of_other_batches_is_refused(make_loader, flags, change, words):
    with pytest.raises(lmprep.DataError, match=words):
        make_loader(**flags).load_state_dict(make_loader().state_dict() | change)


def test_batches_made_elsewhere_count_only_if_tracked(make_loader):
    loader = make_loader()
    epoch = loader.epoch(4)
    prefetched = [epoch[step] for step in range(5)]
    with pytest.warns(lmprep.DataWarning, match="track"):
        loader.state_dict()
    next(epoch.track(prefetched))
    assert (loader.state_dict()["epoch"], loader.state_dict()["batches_done"]) == (4, 1)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["thread", "fork", "spawn"])
def test_other_threads_and_processes_make_the_same_batches(make_loader, method):
    loader = make_loader()
    whole = described(loader.epoch(1))
    next(iter(loader.epoch(1)))
    loader.load_state_dict(loader.state_dict())
    rest = pickle.loads(pickle.dumps(loader)).epoch(1)
    pool = (
        ThreadPoolExecutor(2)
        if method == "thread"
        else ProcessPoolExecutor(2, multiprocessing.get_context(method))
    )
    with pool:
        assert described(pool.map(getitem, [rest] * len(rest), range(len(rest)))) == whole[1:]


@pytest.mark.parametrize(
    ("flags", "raised", "words"),
    [
        ({"rank": 1}, ValueError, "rank 1 is not below world_size 1"),
        ({"max_tokens": None}, ValueError, "set max_tokens, max_sentences or both"),
        ({"max_tokens": -1}, ValueError, "max_tokens takes an integer from 0"),
        ({"tokens_per_sample": 0}, ValueError, "at least 1"),
        ({"required_batch_size_multiple": 0}, ValueError, "at least 1"),
        ({"sample_break_mode": "lines"}, ValueError, "'complete_doc'"),
        ({"seed": 2**32 - 1}, ValueError, "32 bits"),
        ({"split": "dev"}, FileNotFoundError, "data/dev: no such dataset"),
        ({"batch_size": 4}, TypeError, "batch_size"),
    ],
)
def test_wrong_settings_are_refused(make_loader, flags, raised, words):
    with pytest.raises(raised, match=words):
        make_loader(**flags).epoch(1)


def test_megatrons_layout_needs_its_own_special_ids():
    write("data/train", [[7, 8, 9]], layout="megatron")
    with pytest.raises(lmprep.UsageError, match="set pad and eos"):
        lmprep.LanguageModelLoader("data", eos=9)
    batch = lmprep.LanguageModelLoader("data", pad=0, eos=9).epoch(1)[0]
    assert batch["net_input"]["src_tokens"].tolist() == [[9, 7, 8]]


def test_directories_must_exist_and_agree_on_their_symbols():
    for folder, rows in {"a": "x 2\ny 1", "b": "x 7\ny 7", "c": "y 2\nx 1"}.items():
        write(f"{folder}/train", [[4, 2]], dictionary=lmprep.Dictionary.parse(rows))
    with pytest.raises(FileNotFoundError, match="d: no such directory"):
        lmprep.LanguageModelLoader("a:d")
    loader = lmprep.LanguageModelLoader("a:b:c")
    assert len(loader.epoch(2)) == 1
    with pytest.raises(lmprep.DataError, match="c/dict.txt: this dictionary differs"):
        loader.epoch(3)


def test_pairs_are_found_and_must_match_in_each_shard():
    write("data/train.de-en.de", [[4, 2]])
    write("data/train.de-en.en", [[5, 6, 2]])
    assert lmprep.TranslationLoader(Path("data")).epoch(1)[0]["target"].tolist() == [[5, 6, 2]]
    write("data/train1.de-en.de", [[4, 2]])
    with pytest.raises(FileNotFoundError, match="train1.de-en.en"):
        lmprep.TranslationLoader("data")
    write("data/train1.de-en.en", [[2], [2]])
    with pytest.raises(lmprep.DataError, match="it has 1 sentence, but .*train1.de-en.en has 2"):
        lmprep.TranslationLoader("data")
    write("data/train.fr-en.fr", [[2]])
    with pytest.raises(lmprep.UsageError, match="2 language pairs"):
        lmprep.TranslationLoader("data")


def test_drop_last_drops_only_a_step_that_lacks_a_batch(make_loader):
    whole = described(make_loader(drop_last=True).epoch(1))
    assert whole == described(make_loader().epoch(1))
    size = next(size for size in (2, 3, 5, 7) if len(whole) % size != 0)
    ranks = [make_loader(rank=rank, world_size=size, drop_last=True) for rank in range(size)]
    steps = zip(*(loader.epoch(1) for loader in ranks), strict=True)
    kept = len(whole) // size * size
    assert described(batch for step in steps for batch in step) == whole[:kept]
    assert ranks[0].state_dict()["batches_done"] == kept


def test_a_prefix_serves_with_its_manifests_ids():
    model = ROOT / "tests/subwords/models/gpt2.json"
    flags = {"input_format": "lines", "append_eod": True, "valid_fraction": 0.3}
    lmprep.tokenize(
        input=SAMPLES / "wiki.train.tokens", tokenizer_model=model, output_prefix="out/p", **flags
    )
    for split, stem in ("train", "p_text_document"), ("valid", "p_valid_text_document"):
        expected = described(lmprep.LanguageModelLoader("out", stem, pad=0, eos=0).epoch(1))
        for arguments in [f"out/{stem}"], ["out/p", split]:
            loader = lmprep.LanguageModelLoader(*arguments, pad=0)
            assert described(loader.epoch(1)) == expected
            assert (loader.pad, loader.eos) == (0, 0)

    # A loss that ignores `pad` must still see each document's end.
    loader = lmprep.LanguageModelLoader("out/p", sample_break_mode="eos")
    assert (
        sum((batch["target"] != loader.pad).sum() for batch in loader)
        == lmprep.Dataset("out/p_text_document").tokens
    )
    assert loader.pad == -100 and all(batch["net_input"]["src_tokens"].min() == 0 for batch in loader)
    with pytest.raises(FileNotFoundError, match="no such directory or dataset"):
        lmprep.LanguageModelLoader("out/p_text_document", "valid")
    with pytest.raises(FileNotFoundError, match="folder holds p_text_document, p_valid_text_document"):
        lmprep.LanguageModelLoader("out")


def test_a_prefix_names_a_split_and_a_pair():
    for split, first in ("train", 4), ("train1", 5), ("valid", 6):
        write(f"data/{split}", [[first, 2]])
        write(f"data/{split}.de-en.de", [[first, 2]])
        write(f"data/{split}.de-en.en", [[first + 10, 2]])

    def first_ids(loader):
        return sorted(loader.epoch(1)[0]["target"][:, 0])

    assert first_ids(lmprep.LanguageModelLoader("data/train", tokens_per_sample=2)) == [4, 5]
    assert first_ids(lmprep.LanguageModelLoader("data/valid")) == [6]
    assert first_ids(lmprep.TranslationLoader("data/train.de-en")) == [14, 15]
    for name in "valid", "valid.de-en", "valid.de-en.de":
        assert first_ids(lmprep.TranslationLoader(f"data/{name}")) == [16]
    assert first_ids(lmprep.TranslationLoader("data/valid.de-en.en")) == [6]
    with pytest.raises(lmprep.UsageError, match="names another"):
        lmprep.TranslationLoader("data/valid", "test")
    with pytest.raises(lmprep.UsageError, match="the same split"):
        lmprep.TranslationLoader("data/train:data/valid")


@pytest.mark.parametrize(
    ("flags", "rows", "words"),
    [
        (
            {"max_sentences": 8},
            4,
            "default of 8192, which allows 4 rows of 2048 tokens and not max_sentences=8",
        ),
        ({"max_sentences": 8, "sample_break_mode": "eos"}, 4, "allows 4 rows"),
        ({"max_sentences": 8, "max_tokens": 8192}, 4, None),
        ({"max_sentences": 8, "max_tokens": None}, 8, None),
        ({"max_sentences": 4}, 4, None),
        ({"max_sentences": 12, "tokens_per_sample": 64}, 8, "gives 8 rows and not max_sentences=12"),
        ({"max_sentences": 12, "tokens_per_sample": 64, "required_batch_size_multiple": 8}, 8, None),
    ],
)
def test_a_default_that_overrides_a_request_gives_a_warning(flags, rows, words):
    write("data/train", np.full((16, 2048), 4))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        loader = lmprep.LanguageModelLoader("data", **{"tokens_per_sample": 2048} | flags)
        assert loader.epoch(1)[0]["nsentences"] == rows
    assert [words in str(w.message) and w.filename == __file__ for w in caught] == ([True] if words else [])
