"""select --where, on the metadata that tokenize --keep stored."""

import json
import random

import pytest
from selection.corpora import MODELS, dropped_lines, sentence

RECORDS = [
    {"text": sentence(random.Random(n), 5), "score": n % 7 / 2, "meta": {"lang": ["en", "de", None][n % 3]}}
    for n in range(60)
]
del RECORDS[13]["score"]


@pytest.fixture
def web(lmprep):
    lmprep.write({"web.jsonl": "".join(json.dumps(record) + "\n" for record in RECORDS)})
    model = MODELS / "gpt2.json"
    flags = f"--keep score meta --tokenizer-model {model} --append-eod"
    lmprep(f"tokenize --input web.jsonl {flags} --output-prefix web")


@pytest.mark.parametrize("launch", ["", "cluster --local --shards 3"])
@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("score >= 1.5", lambda record: record.get("score", 0) >= 1.5),
        ("meta.lang != 'de' and score < 2", lambda r: r["meta"]["lang"] == "en" and r.get("score", 9) < 2),
    ],
)
def test_rows_are_chosen_by_their_metadata(lmprep, web, launch, condition, holds):
    said = lmprep(f'{launch} select web --where "{condition}" --output out/x --dropped dropped.jsonl').stdout
    kept = [json.loads(line)["text"] for line in lmprep("decode out/x").stdout.splitlines()]
    assert kept == [record["text"] for record in RECORDS if holds(record)]
    assert f"Dropped by where: {len(RECORDS) - len(kept)} rows" in said
    assert [(line["reason"], line["origin"], line["metadata"]) for line in dropped_lines(lmprep)] == [
        ("where", f"web.jsonl:{number}", {key: record[key] for key in record if key != "text"})
        for number, record in enumerate(RECORDS, 1)
        if not holds(record)
    ]


def test_a_condition_that_does_not_fit_stops_the_job(lmprep, web):
    job = "select web --output out/x --where"
    lmprep.fails(f"{job} scor>1", "web", "scor", "--keep")
    lmprep.fails(f"{job} meta.lng>1", "web", "meta.lng", "spelling")
    lmprep.fails(f"{job} meta.lang>1", "web.jsonl:", "holds the string")
    lmprep.fails(f"{job} score=", "--where", status=2)


@pytest.mark.parametrize(
    ("condition", "rows"),
    [("zip == '00123'", "a"), ("zip > 200", "b"), ("zip in ['12345', '']", "bc"), ("version == '1.10'", "a")],
)
def test_the_cells_of_a_csv_compare_as_they_do_in_the_file(lmprep, condition, rows):
    lmprep.write({"codes.csv": "text,zip,version\na,00123,1.10\nb,12345,1.1\nc,,2\n"})
    model = MODELS / "gpt2.json"
    lmprep(f"tokenize --input codes.csv --keep zip version --tokenizer-model {model} --output codes")
    lmprep(["select", "codes", "--where", condition, "--output", "out/x"])
    assert [json.loads(line)["text"] for line in lmprep("decode out/x").stdout.splitlines()] == list(rows)
