"""`trace`: the spans of a step, cut from the documents that they name, are that step's tokens."""

import random
from itertools import chain, islice
from pathlib import Path

import lmprep
import pytest
from subwords.layouts import megatron_files
from subwords.texts import PROSE, as_jsonl
from support import ROOT, write_files

PAD = 1


def random_documents(seed, sentences=(1, 1, 3)):
    rng = random.Random(seed)
    return [
        [rng.choices(range(4, 900), k=rng.choice([0, 1, 3, 6, 20])) for _ in range(rng.choice(sentences))]
        for _ in range(40)
    ]


@pytest.fixture
def documents():
    """By the name of their dataset."""
    written = {"a": random_documents(1), "b": random_documents(2)}
    for name, own in written.items():
        write_files(Path(), megatron_files(name, own))
    return written


def tokens_of(spans, documents):
    parts = []
    for span in spans:
        whole = list(chain.from_iterable(documents[Path(span["dataset"]).name][span["document"]]))
        assert 0 <= span["start"] < span["stop"] <= len(whole)
        parts += whole[span["start"] : span["stop"]]
    return parts


def stored_tokens_of(spans):
    """As a user would look them up."""
    parts = []
    for span in spans:
        dataset = lmprep.Dataset(span["dataset"])
        assert span["origin"] == dataset.origin(span["document"])
        assert span["metadata"] == dataset.metadata(span["document"])
        whole = [token for number in dataset.document(span["document"]) for token in dataset[number].tolist()]
        parts += whole[span["start"] : span["stop"]]
    return parts


def traced_rows(loader, key):
    """Each row of each step, with its spans."""
    pairs = []
    for step, batch in enumerate(loader):
        pairs += zip(batch[key].tolist() if batch else [], loader.trace(step), strict=True)
    assert len(pairs) > 5
    return pairs


def without_padding(row):
    return [token for token in row if token != PAD]


@pytest.mark.parametrize(
    "flags",
    [
        {"data": "a"},
        {"data": ["a", "b"], "split": "1,1", "part": "valid"},
        {"data": {"a": 1, "b": 2}, "num_samples": 300, "rank": 2, "world_size": 3},
        {"data": "a", "schedule": {9: {"b": 3, "a": 1}}, "total_samples": 200},
    ],
)
def test_a_token_loaders_spans_are_its_tokens(documents, flags):
    for row, spans in traced_rows(lmprep.TokenLoader(sequence_length=9, batch_size=2, **flags), "tokens"):
        assert tokens_of(spans, documents) == row


@pytest.mark.parametrize(
    "flags", [{"overlong": "split"}, {"overlong": "truncate"}, {"overlong": "drop", "pack": False}]
)
@pytest.mark.filterwarnings("ignore::lmprep.DataWarning")
def test_a_packed_loaders_spans_are_its_documents(documents, flags):
    loader = lmprep.PackedLoader(["a", "b"], sequence_length=12, batch_size=5, pad=PAD, **flags)
    for row, spans in traced_rows(loader, "input_ids"):
        assert tokens_of(spans, documents) == without_padding(row)
    for positions, spans in traced_rows(loader, "position_ids"):
        expected = [position for span in spans for position in range(span["stop"] - span["start"])]
        assert positions[: len(expected)] == expected


@pytest.mark.parametrize("mode", ["none", "complete", "complete_doc", "eos"])
def test_a_language_model_loaders_spans_are_its_targets(documents, mode):
    flags = {"tokens_per_sample": 25, "max_sentences": 2, "rank": 1, "world_size": 2, "pad": PAD, "eos": 2}
    for row, spans in traced_rows(lmprep.LanguageModelLoader("a", sample_break_mode=mode, **flags), "target"):
        assert tokens_of(spans, documents) == without_padding(row)


def test_a_pairs_spans_are_its_source_and_its_target_in_any_shard():
    for seed, stem in enumerate(["train.a-b.a", "train.a-b.b", "train1.a-b.a", "train1.a-b.b"]):
        with lmprep.Writer(f"data/{stem}") as writer:
            writer.extend(ids + [2] for (ids,) in random_documents(seed, [1]))
    loader = lmprep.TranslationLoader("data", max_sentences=4, upsample_primary=2)
    for step, batch in enumerate(loader):
        sides = batch["net_input"]["src_tokens"].tolist(), batch["target"].tolist()
        for source, target, spans in zip(*sides, loader.trace(step), strict=True):
            assert [stored_tokens_of([span]) for span in spans] == list(
                map(without_padding, (source, target))
            )


@pytest.mark.parametrize("format_name", ["megatron", "llmc", "olmo"])
def test_a_span_names_its_document_across_shards(tool, format_name):
    write_files(Path(), {"in": as_jsonl(PROSE[:12])})
    model = ROOT / "tests/subwords/models/gpt2.json"
    flags = f"--format {format_name} --shard-tokens 100" + (
        " --append-eod" if format_name == "megatron" else ""
    )
    tool(f"tokenize --input in --tokenizer-model {model} {flags} --output-prefix out/p")
    assert len(lmprep.Dataset("out/p").prefixes) > 1
    for row, spans in traced_rows(lmprep.TokenLoader("out/p", sequence_length=30), "tokens"):
        assert stored_tokens_of(spans) == row
    packed = lmprep.PackedLoader("out/p", sequence_length=30, overlong="split")
    for row, spans in traced_rows(packed, "input_ids"):
        tokens = stored_tokens_of(spans)
        assert tokens and tokens == row[: len(tokens)]


def test_a_step_counts_as_for_indexing_and_the_state_stays(documents):
    loader = lmprep.PackedLoader("a", sequence_length=60)
    first, second = loader.trace(2), loader.trace(2, epoch=2)
    assert first != second and loader.trace(2 - len(loader)) == first
    with pytest.raises(IndexError):
        loader.trace(len(loader))
    list(islice(loader.epoch(2), 2))
    state = loader.state_dict()
    loader.load_state_dict(state)
    assert loader.trace(2) == loader.epoch(2).trace(0) == second
    assert loader.trace(2, epoch=1) == first and loader.state_dict() == state
