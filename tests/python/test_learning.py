"""lmprep.learn_bpe()."""

from pathlib import Path

import lmprep
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from learning import cases, reference

TEXT = cases.WIKI[:4000]


def test_texts_give_codes_with_a_report_and_progress():
    seen = []
    report = lmprep.learn_bpe(
        texts=iter(TEXT.splitlines()), type="codes", merges=50, output="codes", on_progress=seen.append
    )
    codes = reference.learn_codes(TEXT, 50)
    assert Path("codes").read_text() == codes
    assert (report.merges, report.distinct_pieces) == (50, len(set(TEXT.split())))
    assert report.tokens == len(reference.apply_codes(codes, TEXT).split())
    assert report.bytes_per_token == len(TEXT.replace("\n", "").encode()) / report.tokens
    assert {"scan", "learn"} <= {phase.name for phase in report.timings.phases}
    assert seen


def test_a_table(arrow_module):
    pq.write_table(pa.table({"body": TEXT.splitlines()}), "a.parquet", row_group_size=3)
    lmprep.learn_bpe(input="*.parquet", columns="body", type="codes", merges=50, output="codes")
    assert Path("codes").read_text() == reference.learn_codes(TEXT, 50)


def test_too_little_text_and_none():
    with pytest.warns(lmprep.DataWarning, match="258 of the 300"):
        assert lmprep.learn_bpe(texts=["abc"], vocab_size=300, output="a").vocab_size == 258
    with pytest.raises(lmprep.DataError, match="no text"):
        lmprep.learn_bpe(texts=[], vocab_size=300, output="b")
