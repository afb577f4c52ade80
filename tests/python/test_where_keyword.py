"""where= for a program's tables, and for chats."""

import json
import os
import subprocess
import sys
from pathlib import Path

import lmprep
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from chats.samples import CHATML, chat_of, write_records, write_tokenizer
from support import ROOT, visible_files

GPT2 = ROOT / "tests/subwords/models/gpt2.json"


def test_a_table_is_filtered():
    table = pa.table({"text": [f"word {n}" for n in range(50)], "meta": [{"n": n % 7} for n in range(50)]})[
        3:
    ]
    chosen = [row["text"] for row in table.to_pylist() if row["meta"]["n"] in (1, 4)]
    report = lmprep.tokenize(texts=table, where="meta.n in [1, 4]", tokenizer_model=GPT2, output_prefix="a/p")
    lmprep.tokenize(texts=chosen, tokenizer_model=GPT2, output_prefix="b/p")
    assert visible_files(Path("a")) == visible_files(Path("b"))
    assert (report.where.kept, report.where.dropped) == (len(chosen), len(table) - len(chosen))


def test_plain_strings_have_only_the_key_text():
    report = lmprep.preprocess(texts=["a", "", "b"], where="text != ''", only_source=True, destdir="a")
    assert report.datasets[0].sentences == 2
    with pytest.raises(lmprep.Error, match="no column 'n'"):
        lmprep.preprocess(texts=["a"], where="n > 0", only_source=True, destdir="b")


def test_an_empty_condition_is_refused():
    with pytest.raises(lmprep.UsageError, match="empty"):
        lmprep.tokenize(texts=["a"], where="", tokenizer_model=GPT2, output_prefix="a/p")


@pytest.mark.usefixtures("arrow_module")
@pytest.mark.parametrize("form", ["jsonl", "parquet", "table", "dicts"])
def test_chats_are_filtered(form):
    write_tokenizer(Path("model"), chat_template=CHATML, eos_token="<|im_end|>")
    records = [{"messages": chat_of(f"q{n}", f"a{n}"), "score": n} for n in range(9)]
    records[0]["messages"] = []  # invalid, but never rendered
    write_records(Path("a.jsonl"), records)
    pq.write_table(table := pa.Table.from_pylist(records), "a.parquet", row_group_size=2)
    source = {"table": {"texts": table}, "dicts": {"texts": records}}.get(form, {"input": f"a.{form}"})
    lmprep.tokenize_chats(**source, where="score >= 5", tokenizer_model="model", output_prefix="a/p")
    lmprep.tokenize_chats(texts=records[5:], tokenizer_model="model", output_prefix="b/p")
    assert visible_files(Path("a")) == visible_files(Path("b"))
    manifest = json.loads(Path("a/.lmprep/p_messages_document.json").read_text())
    assert manifest["where"] == {"kept": 4, "dropped": 5}


def test_the_command_for_chats(build):
    write_tokenizer(Path("model"), chat_template=CHATML, eos_token="<|im_end|>")
    write_records("a.jsonl", [{"messages": chat_of("q", "a"), "score": n} for n in range(3)])

    def run(flags):
        words = f"-m lmprep.chats --input a.jsonl --tokenizer-model model --overwrite --where score>1 {flags}"
        environment = os.environ | {"PYTHONPATH": str(build / "python")}
        return subprocess.run(
            [sys.executable, *words.split()], env=environment, capture_output=True, text=True, check=False
        )

    summary = run("--output-prefix a/p").stdout
    assert "a/p_messages_document: 1 chat, " in summary and "--where kept 1 of 3 records\n" in summary
    assert json.loads(run("--output b/p --json").stdout)["where"] == {"kept": 1, "dropped": 2}
    assert visible_files(Path("a")) == visible_files(Path("b"))
    assert "only once" in run("--output b/p --where score<1").stderr
