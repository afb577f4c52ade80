"""Masks, padding and packing in Parquet that lmprep did not write."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from subwords.layouts import read_texts

pytestmark = pytest.mark.usefixtures("arrow_module")

DOCUMENTS = [[5, 6, 7], [8, 9], [10]]
MASKS = [[0, 1, 1], [0, 1], [1]]
LABELS = [[-100, 6, 7], [-100, 9], [10]]
PACKED = {"input_ids": [[5, 6, 7, 8, 9], [10]], "completion_mask": [[0, 1, 1, 0, 1], [1]]}
PADDED = [[5, 6, 7], [8, 9, 0], [0, 0, 10]]
ATTENTION = [[1, 1, 1], [1, 1, 0], [0, 0, 1]]

TABLES = {
    "labels": {"input_ids": DOCUMENTS, "labels": LABELS},
    "completion_mask": {"input_ids": DOCUMENTS, "completion_mask": MASKS},
    "assistant_masks": {"input_ids": DOCUMENTS, "assistant_masks": pa.array(MASKS, pa.list_(pa.int8()))},
    "booleans": {"input_ids": DOCUMENTS, "completion_mask": [[bool(m) for m in row] for row in MASKS]},
    "labels that mask nothing": {"input_ids": DOCUMENTS, "labels": DOCUMENTS, "completion_mask": MASKS},
    "two masks": {
        "input_ids": DOCUMENTS,
        "completion_mask": [[0, 1, 1], [1, 1], [1]],
        "assistant_masks": [[1, 1, 1], [0, 1], [1]],
    },
    "padded on either side": {
        "input_ids": pa.array(PADDED, pa.list_(pa.int32(), 3)),
        "attention_mask": ATTENTION,
        "labels": [[-100, 6, 7], [-100, 9, 1], [-100, -100, 10]],
    },
    "seq_lengths": PACKED | {"seq_lengths": [[3, 2], [1]]},
    "position_ids": PACKED | {"position_ids": [[0, 1, 2, 0, 1], [0]]},
    "numbered attention": PACKED | {"attention_mask": [[1, 1, 1, 2, 2], [1]]},
    "packed and padded": {
        "input_ids": [[5, 6, 7, 8, 9, 0], [10, 0]],
        "labels": [[-100, 6, 7, -100, 9, -100], [10, -100]],
        "attention_mask": [[1, 1, 1, 1, 1, 0], [1, 0]],
        "seq_lengths": [[3, 2], [1]],
    },
}


def write(lmprep, columns):
    pq.write_table(pa.table(columns), lmprep.folder / "ids.parquet", row_group_size=2)


@pytest.mark.parametrize("kind", TABLES)
def test_every_reader_keeps_the_documents_and_their_mask(lmprep, kind):
    write(lmprep, TABLES[kind])
    lmprep("select ids --format megatron --output out/x")
    assert read_texts(lmprep.folder / "out/x") == DOCUMENTS
    assert list(lmprep.files()["x.mask"]) == [value for mask in MASKS for value in mask]
    [found] = json.loads(lmprep("inspect ids --json").stdout)["datasets"]
    assert (found["documents"], found["tokens"], found["trained_tokens"]) == (3, 6, 4)
    assert lmprep("decode ids --ids --range 1:").stdout == "8 9\n10\n"
    assert "3 documents" in lmprep("verify ids").stdout


def test_padding_alone_makes_no_mask(lmprep):
    ignored = {"labels": [0, 1, 0], "special_tokens_mask": ATTENTION, "text": ["a", "b", "c"]}
    write(lmprep, {"input_ids": PADDED, "attention_mask": ATTENTION} | ignored)
    lmprep("select ids --format megatron --output out/x")
    assert read_texts(lmprep.folder / "out/x") == DOCUMENTS
    assert set(lmprep.files()) == {"x.bin", "x.idx"}


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"labels": [[6, 7, -100], [9, -100], [-100]]}, "shifted"),
        ({"labels": [[1], [2], [3, 4]]}, "labels has not one value for each id"),
        ({"completion_mask": [[0, 1, 1], [0, 1], [1, 1]]}, "completion_mask has not one value"),
        ({"completion_mask": [[0, 1, 1], [0, 1], None]}, "null"),
        ({"completion_mask": [[0, 1, 2], [0, 1], [1]]}, "other than 0 and 1"),
        ({"assistant_masks": [[0, 0.5, 1], [0, 1], [1]]}, "integers"),
        ({"loss_mask": MASKS}, "rename it to completion_mask"),
        ({"seq_lengths": [[3], [2], [4]]}, "do not add up"),
    ],
)
def test_a_mask_that_cannot_be_kept_is_refused(lmprep, columns, cause):
    write(lmprep, {"input_ids": DOCUMENTS} | columns)
    for command in ("select ids --format megatron --output out/x", "decode ids --ids", "verify ids.parquet"):
        lmprep.fails(command, cause)
    assert not lmprep.files()
