"""select from Python, and with a loss mask. tests/selection has the steps."""

import random

import lmprep
import pytest
from selection import reference


def masked_rows(seed, count):
    draw = random.Random(seed)
    sizes = [draw.choice([1, 2, 7, 30]) for _ in range(count)]
    return [([*draw.choices(range(1, 99), k=n), 0], draw.choices([0, 1], k=n + 1)) for n in sizes]


def write_masked(prefix, rows):
    with lmprep.Writer(prefix, vocab_size=100, layout="megatron") as writer:
        for ids, mask in rows:
            writer.add(ids, mask=mask)


def read_masked(prefix):
    dataset = lmprep.Dataset(prefix)
    return [(dataset[i].tolist(), dataset.mask(i).tolist()) for i in range(len(dataset))]


@pytest.mark.filterwarnings("ignore:.*its ids mean the same")
def test_the_report_has_the_counts(tmp_path):
    rows = masked_rows(1, 100)
    write_masked("a", rows)
    left = [ids for ids, _ in rows if len(ids) > 2]
    tokens, tokens_left = sum(len(ids) for ids, _ in rows), sum(map(len, left))
    with pytest.warns(lmprep.DataWarning, match="taken for their delimiter"):
        report = lmprep.select(
            ["a", tmp_path / "a"], "out/x", min_tokens=2, weights=(2, 0.0), tokens=2 * tokens_left
        )
    assert (report.rows_in, report.tokens_in) == (200, 2 * tokens)
    assert (report.rows_out, report.tokens_out) == (2 * len(left), 2 * tokens_left)
    assert [(step.reason, step.rows) for step in report.dropped] == [
        ("min-tokens", 2 * (100 - len(left))),
        ("weights", len(left)),
    ]
    assert [each.epochs for each in report.inputs] == [2, 0]
    assert [ids.tolist() for ids in lmprep.Dataset(report.datasets[0].prefixes)] == left * 2
    assert lmprep.select("a", tokens="1K", dry_run=True).datasets[0].prefixes == []
    with pytest.raises(lmprep.UsageError, match="weights has 2 numbers"):
        lmprep.select("a", "out/y", weights=[1, 2])
    with pytest.raises(TypeError, match="weights takes numbers"):
        lmprep.select("a", "out/y", weights=["1"], tokens=1)


@pytest.mark.parametrize("family", ["megatron", "datatrove", "olmo", "parquet"])
@pytest.mark.filterwarnings("ignore:.*taken for their delimiter")
def test_a_mask_follows_its_ids(tool, request, family):
    if family == "parquet":
        request.getfixturevalue("arrow_module")
    rows = masked_rows(2, 200)
    write_masked("a", rows)
    lmprep.select("a", "b/x", format=family, shuffle=True, seed=1, shard_tokens=500)
    once = reference.shuffled(rows, 1)
    assert family == "parquet" or read_masked("b/x") == once
    tool("cluster --local --shards 3 select b/x --output c/x --format megatron --shuffle --seed 2")
    assert read_masked("c/x") == reference.shuffled(once, 2)


@pytest.mark.filterwarnings("ignore:.*its ids mean the same")
def test_a_mask_is_never_lost():
    write_masked("a", masked_rows(3, 5))
    with lmprep.Writer("plain", vocab_size=100, layout="megatron") as writer:
        writer.extend([[1, 0], [2, 0]])
    with pytest.raises(lmprep.DataError, match="only one has a loss mask"):
        lmprep.select(["a", "plain"], "out/x")
    with (
        pytest.warns(lmprep.DataWarning),
        pytest.raises(lmprep.UsageError, match="cannot hold the inputs' loss mask"),
    ):
        lmprep.select("a", "out/x", format="llmc")
