"""--exclude and --dedup near, against the plain reference and MinHash's formula."""

import gzip
import json
import math
import random

import pyarrow
import pytest
from pyarrow import parquet
from selection import reference
from selection.corpora import MODELS, dropped, json_lines, sentence, some_words, tokenize

ODD_WORDS = [
    "Don't",
    "$1,234.50",
    "café",
    "STRASSE",
    "ﬁne",
    "x2",
    "3.",
    "日本語の",
    "Οδός",
    "a\u00adb",
    "½",
    "ไทย",
]


def drop(tool, flags):
    tool(f"select {flags} --dry-run --dropped dropped.jsonl --overwrite")
    matches = {entry["row"]: entry["match"] for entry in dropped(tool)}
    return {row: {key: match[key] for key in match if key != "words"} for row, match in matches.items()}


def lines_of(matches):
    return {row: match["line"] for row, match in matches.items()}


def disguised(draw, items):
    return "".join(
        draw.choice([w, w.upper(), f"({w})"]) + draw.choice([" ", ", ", "\n", " -- "]) for w in items
    )


@pytest.mark.parametrize(
    ("model", "ngram"),
    [("gpt2.json", 13), ("gpt2.json", 4), ("llama3.json", 10), ("roberta.json", 13), ("fallback.model", 13)],
)
def test_exclude_matches_the_reference(lmprep, model, ngram):
    draw = random.Random(ngram)
    # The reference knows no boilerplate, which a frequent word of four characters would be.
    known = some_words(draw, 200) + ODD_WORDS * (3 if ngram > 4 else 1)
    tests = [draw.choices(known, k=draw.randint(3, 25)) for _ in range(60)]
    texts = []
    for _ in range(250):
        test = draw.choice(tests)
        start = draw.choice([0, 0, 1, 3])
        shared = test[start : start + draw.randint(2, 16)]
        texts.append(
            disguised(
                draw, some_words(draw, draw.randrange(3)) + shared + some_words(draw, draw.randrange(3))
            )
        )
    lines = [" ".join(test) for test in tests]
    lmprep.write({"tests.txt": "\n".join(lines)})
    expected = {row: line for row, line in enumerate(reference.matched_lines(texts, lines, ngram)) if line}
    assert 30 < len(expected) < 220
    prefix = tokenize(lmprep, "a", texts, "", model)
    assert lines_of(drop(lmprep, f"{prefix} --exclude tests.txt --ngram {ngram}")) == expected


def test_exclude_at_its_bounds(lmprep):
    long, eight, seven = (some_words(random.Random(count), count) for count in [20, 8, 7])
    texts = [long[:12], long[7:], eight[1:], ["so", *eight, "on"], seven, ["x" + long[0], *long[1:13]]]
    prefix = tokenize(
        lmprep, "a", [" ".join(text) for text in texts] + [[" ".join(eight[:4]), " ".join(eight[4:])]]
    )
    lmprep.write({"t.txt": "\n".join(" ".join(test) for test in [long, [], seven, eight, ["?"]])})
    assert lines_of(drop(lmprep, f"{prefix} --exclude t.txt")) == {1: 1, 3: 4, 6: 4}
    warning = lmprep(f"select {prefix} --exclude t.txt --dry-run").stderr
    assert "t.txt:3: warning: 2 of 4 test items are too short" in warning


def test_test_texts_come_in_any_form(lmprep):
    texts = [sentence(random.Random(seed), 14) for seed in range(6)]
    prefix = tokenize(lmprep, "a", texts)
    quiz = {"id": "q1", "question": texts[1], "choices": {"all": ["no", texts[2].replace(" ", "\n")]}}
    lmprep.write(
        {
            "t/a.jsonl.gz": gzip.compress(f"{json_lines(['short'])}\n{json.dumps(quiz)}\n".encode()),
            "t/b.txt": ("filler line\n" * 40_000 + texts[3]).encode("utf-16"),
            "whole.txt": texts[4].replace(" ", "\n"),
            "quiz": json.dumps(quiz),
            "empty.txt": "\n",
            "bad.jsonl": "{}\n{",
        }
    )
    in_quiz = {"file": "t/a.jsonl.gz", "line": 3}
    assert drop(lmprep, f"{prefix} --exclude 't/*'") == {
        1: in_quiz,
        2: in_quiz,
        3: {"file": "t/b.txt", "line": 40_001},
    }
    assert list(drop(lmprep, f"{prefix} --exclude quiz --json-keys choices.all")) == [2]
    assert list(drop(lmprep, f"{prefix} --exclude whole.txt --input-format text")) == [4]
    lmprep.fails(f"select {prefix} --exclude empty.txt --dry-run", "no test texts")
    lmprep.fails(f"select {prefix} --exclude bad.jsonl --dry-run", "bad.jsonl:2")
    lmprep.fails(f"select {prefix} --exclude 'none/*' --dry-run", "none/*")


def test_test_texts_come_in_tables(lmprep, arrow_module):
    texts = [sentence(random.Random(seed), 14) for seed in range(3)]
    table = pyarrow.table({"n": [1, 2], "question": [None, texts[0]], "choices": [[{"is": texts[2]}], []]})
    parquet.write_table(table, lmprep.folder / "t.parquet")
    assert lines_of(drop(lmprep, f"{tokenize(lmprep, 'a', texts)} --exclude t.parquet")) == {0: 2, 2: 1}


@pytest.mark.parametrize("pieces", ["words", "bpe", "fallback.model", "gpt2.json"])
def test_fairseqs_pieces_are_joined_on_either_side(lmprep, pieces):
    texts = [sentence(random.Random(seed), 12) + " it's" for seed in range(6)]
    stored = [text.replace("'", " &apos;") if pieces == "words" else text for text in texts]
    if pieces == "bpe":
        stored = [" ".join(f"{word[:2]}@@ {word[2:]}" for word in text.split()) for text in texts]
    lmprep.write(
        {"p.de": "\n".join(stored[:3]), "p.en": "\n".join(stored[3:]), "t": f"{texts[0]}\n{texts[5]}"}
    )
    subword = f"--subword {MODELS / pieces}" if "." in pieces else ""
    lmprep(f"preprocess -s de -t en --trainpref p --destdir bin {subword}")
    assert lines_of(drop(lmprep, "bin/train --exclude t --ngram 14")) == {0: 1, 2: 2}


def words_dataset(tool, texts):
    tool.write({"text": "\n".join(texts) + "\n"})
    tool("preprocess --only-source --trainpref text --destdir bin")
    return "bin/train"


@pytest.mark.parametrize(("bands", "band_size"), [(14, 8), (20, 13)])
def test_minhash_detects_as_the_formula_says(lmprep, bands, band_size):
    draw = random.Random(1)
    known = some_words(draw, 3000)
    trials, texts = 300, []
    similarities = [0.5, 0.7, 0.8, 0.9]
    for similarity in similarities:
        own = round(20 * (1 - similarity) / 2)  # of 20 shingles in all
        for _ in range(trials):
            items = draw.sample(known, 24)
            texts += [" ".join(items[:-own]), " ".join(items[own:])]
        assert reference.jaccard(*texts[-2:]) == similarity
    flags = f"{words_dataset(lmprep, texts)} --dedup near --bands {bands} --band-size {band_size}"
    found = drop(lmprep, flags)
    assert all(match["row"] == row - 1 and row % 2 == 1 for row, match in found.items())
    for number, similarity in enumerate(similarities):
        share = sum(row // (2 * trials) == number for row in found) / trials
        chance = 1 - (1 - similarity**band_size) ** bands
        assert abs(share - chance) <= 3.5 * math.sqrt(chance * (1 - chance) / trials) + 1 / trials
    assert drop(lmprep, f"{flags} --kernel portable --workers 1 --memory 1M") == found


def test_near_is_transitive_and_keeps_the_first(lmprep):
    items = some_words(random.Random(1), 400)
    starts = [0, 200, *random.Random(2).sample(range(4, 200, 4), 49)]
    texts = [" ".join(items[start : start + 200]) for start in starts]
    assert reference.jaccard(texts[0], texts[1]) == 0
    found = drop(lmprep, f"{words_dataset(lmprep, [sentence(random.Random(3), 50), *texts])} --dedup near")
    assert found == {row: {"input": "bin/train", "row": 1} for row in range(2, 52)}


@pytest.mark.parametrize("model", ["gpt2.json", "fallback.model"])
def test_near_compares_normalized_words(lmprep, model):
    draw = random.Random(4)
    han = "".join(chr(draw.randrange(0x4E00, 0x9FA0)) for _ in range(300))
    texts = [
        "Don't pay $1,234.50 for Café No. 7, x2!",
        han,
        "too few words here",
        "don t PAY 1 234 50 for cafe no ７ X2",
        han[:150] + "。" + han[150:-2],
        "Too few words here.",
        "too few words here",
        han[::-1],
        "Don't pay $1,299.50 for Café No. 8, x2!",
    ]
    assert reference.jaccard(texts[0], texts[3]) == 1
    found = drop(lmprep, f"{tokenize(lmprep, 'a', texts, model=model)} --dedup near")
    assert {row: match["row"] for row, match in found.items()} == {3: 0, 4: 1, 6: 2}
    assert [entry["reason"] for entry in dropped(lmprep)] == ["dedup-near", "dedup-near", "dedup-exact"]


def test_a_row_that_an_earlier_step_drops_hides_no_other(lmprep):
    items = some_words(random.Random(5), 201)
    prefix = words_dataset(lmprep, [" ".join(items), " ".join(items[:200]), " ".join(items[1:])])
    lmprep(f"select {prefix} --max-tokens 200 --dedup near --dry-run --dropped dropped.jsonl")
    assert [(entry["row"], entry["reason"]) for entry in dropped(lmprep)] == [
        (0, "max-tokens"),
        (2, "dedup-near"),
    ]


def test_test_texts_cannot_be_found_in_ids_without_their_tokenizer(lmprep):
    prefix = words_dataset(lmprep, ["1 2 3 4 5 6", "7 8 9 10 11 12"])
    assert drop(lmprep, f"{prefix} --dedup near") == {}
    lmprep.write({"t.txt": sentence(random.Random(1), 14)})
    lmprep.fails(f"select {prefix} --exclude t.txt --dry-run", "--tokenizer-model", status=2)


def test_a_lost_tokenizer_is_named_by_the_flag(lmprep):
    prefix = tokenize(lmprep, "a", ["one two three four five", "One, two, three, four, five."])
    (lmprep.folder / f".lmprep/{prefix}.json").unlink()
    assert list(drop(lmprep, f"{prefix} --dedup near --tokenizer-model {MODELS / 'gpt2.json'}")) == [1]


def test_each_side_of_a_pair_is_read_with_its_own_tokenizer(lmprep):
    lines = [sentence(random.Random(seed), 14) for seed in range(4)]
    lmprep.write({"t.de": "\n".join(lines[:2]), "t.en": "\n".join(lines[2:]), "test": lines[3]})
    for source in "", f"--subword-src {MODELS}/gpt2.json":
        models = f"{source} --subword-tgt {MODELS}/qwen.json"
        lmprep(f"preprocess -s de -t en --trainpref t {models} --destdir bin --overwrite")
        assert list(drop(lmprep, "bin/train --exclude test")) == [1]


def test_what_would_hide_a_match_gets_a_warning(lmprep):
    texts = [sentence(random.Random(1), 14)]
    job = f"select {tokenize(lmprep, 'a', texts)} --dry-run --exclude"
    lmprep.fails(f"{job} -", "--input-format jsonl", stdin=json_lines(texts).encode())
    model = json.loads((MODELS / "gpt2.json").read_text())
    words = model["model"]["vocab"]
    words["a"], words["b"] = words["b"], words["a"]
    lmprep.write({"other.json": json.dumps(model)})
    lmprep.fails(f"{job} a.jsonl --tokenizer-model other.json", "wrong words")
    assert "wrong words" not in lmprep(f"{job} a.jsonl --tokenizer-model {MODELS}/gpt2.json").stderr
    lmprep.fails(f"{job} a.jsonl --dropped a.jsonl --overwrite", "would replace this input")
