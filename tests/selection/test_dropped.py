"""What the lines of --dropped show of a row, and --exclude with a dataset."""

import random

import pytest
from selection.corpora import dropped, dropped_lines, sentence, tokenize, write_pairs

TEXTS = [sentence(random.Random(seed), 60) for seed in range(12)]
LAUNCHES = ["", "cluster --local --shards 3"]


@pytest.mark.parametrize("launch", LAUNCHES)
def test_a_line_has_an_excerpt_and_the_words_that_matched(lmprep, launch):
    quoted = "Größe, " + "\n".join(TEXTS[0].upper().split()[:12])
    chinese = "".join(map(chr, range(0x4E00, 0x4E00 + 300)))
    texts = ['"hi"\t\\', TEXTS[1], f"漢字 don't ({quoted}) more", TEXTS[1], "ab " + chinese]
    lmprep.write({"tests.txt": f"größe {TEXTS[0]}\n{chinese[100:126]}\n"})
    job = f"select {tokenize(lmprep, 'a', texts)} --min-tokens 12 --exclude tests.txt --dedup exact"
    lmprep(f"{launch} {job} --output out/x --dropped dropped.jsonl")
    lines = dropped_lines(lmprep)
    assert [line["excerpt"] for line in lines] == [
        text[:200] + "…" * (len(text) > 200) for text in [texts[0], *texts[2:]]
    ]
    assert lines[1]["match"] == {"file": "tests.txt", "line": 1, "words": quoted}
    assert lines[3]["match"] == {"file": "tests.txt", "line": 2, "words": chinese[100:126]}
    assert [line["origin"].rsplit(":", 1)[1] for line in lines] == ["1", "3", "4", "5"]
    assert all(line["metadata"] == {} for line in lines)


def test_a_pairs_excerpt_has_both_sides(lmprep):
    pairs = write_pairs(lmprep, 1, 30)
    lmprep("select bin/train --max-tokens 4 --dry-run --dropped dropped.jsonl")
    lines = dropped_lines(lmprep)
    assert lines and all(line["excerpt"] == "\t".join(pairs[line["row"]][:2]) for line in lines)


@pytest.mark.parametrize("launch", LAUNCHES)
@pytest.mark.parametrize(
    ("flags", "name"), [("", "quiz"), ("", "quiz_text_document.bin"), ("--format parquet", "quiz")]
)
def test_exclude_takes_a_dataset_of_any_tokenizer(lmprep, launch, flags, name):
    tokenize(lmprep, "quiz", TEXTS[:3], flags, "llama2.json")
    texts = [TEXTS[4], f"Seen: {TEXTS[2][50:]}!", TEXTS[5], TEXTS[6], TEXTS[0].title()]
    lmprep.write({"more.txt": TEXTS[6] + "\n"})
    job = f"select {tokenize(lmprep, 'a', texts)} --exclude {name} more.txt"
    lmprep(f"{launch} {job} --output out/x --dropped dropped.jsonl")
    assert [(line["row"], line["match"]["file"], line["match"]["line"]) for line in dropped(lmprep)] == [
        (1, name, 3),
        (3, "more.txt", 1),
        (4, name, 1),
    ]


def test_exclude_takes_both_sides_of_pairs_and_never_replaces_them(lmprep):
    lmprep.write({"t.de": TEXTS[0] + "\n", "t.en": TEXTS[1] + "\n"})
    lmprep("preprocess -s de -t en --trainpref t --destdir bin")
    prefix = tokenize(lmprep, "a", TEXTS[:3])
    lmprep(f"select {prefix} --exclude bin/train --dry-run --dropped dropped.jsonl")
    assert [line["row"] for line in dropped(lmprep)] == [0, 1]
    quiz = tokenize(lmprep, "quiz", TEXTS[:1])
    lmprep.fails(f"select {prefix} --exclude quiz --output {quiz} --overwrite", "would replace this input")


@pytest.mark.parametrize("name", ["dropped.jsonl.gz", "dropped.zst", "dropped.jsonl.xz"])
def test_the_list_takes_no_name_that_promises_compression(lmprep, name):
    lmprep.fails(
        f"select {tokenize(lmprep, 'a', TEXTS)} --dry-run --dropped {name}", "not compressed", status=2
    )
