"""--filter, against values worked out by hand and against datatrove."""

import json
import random
import subprocess
from pathlib import Path
from pydoc_data.topics import topics

import pytest
from selection.corpora import dropped, sentence, some_words, tokenize, tree
from support import ROOT

FILTERS = ["gopher-repetition", "gopher-quality", "fineweb"]
ALL = "--filter " + " ".join(FILTERS)


def page(seed):
    draw = random.Random(seed)
    return "\n".join(f"the {sentence(draw, 9)} of {sentence(draw, 9)}." for _ in range(4))


def verdicts(tool, prefix, flags):
    tool(f"select {prefix} {flags} --dry-run --dropped dropped.jsonl --overwrite")
    return {entry["row"]: (entry["rule"], entry["value"]) for entry in dropped(tool)}


@pytest.mark.parametrize(
    ("name", "text", "rule", "value"),
    [
        (FILTERS[0], "é\n\n\né\n\nbb", "dup_para_frac", 1 / 3),
        (FILTERS[0], "a\nbbbbéb\nc\nbbbbéb", "dup_line_char_frac", 6 / 17),
        (FILTERS[0], "buy now or buy now", "top_2_gram", 14 / 18),
        (FILTERS[1], "Don't go, Mr. Fox: it's well-known!", "gopher_short_doc", 9),
        (FILTERS[1], "word " * 60 + "# " * 10, "gopher_too_many_hashes", 1 / 7),
        (FILTERS[1], "- seven three\r\n • eight forty\u2028" * 15, "gopher_too_many_bullets", 1),
        (FILTERS[1], "word 2024 " * 30, "gopher_below_alpha_threshold", 1 / 2),
        (FILTERS[1], "The word of " * 30, "gopher_enough_stop_words", 1),
        (FILTERS[2], " \n", "blank", 0),
        (FILTERS[2], "It ends in a space. ", "line_punct_ratio", 0),
        (FILTERS[2], "Home。\n\nAbout\nShop\n" + "x" * 31, "short_line_ratio", 3 / 4),
    ],
)
def test_the_first_rule_that_fails_is_named_with_its_value(lmprep, name, text, rule, value):
    prefix = tokenize(lmprep, "a", [page(1), text])
    assert verdicts(lmprep, prefix, f"--filter {name}") == {1: (rule, value)}


@pytest.mark.parametrize("model", ["roberta.json", "fallback.model"])
def test_a_bos_is_no_part_of_the_text_and_sentences_are_lines(lmprep, model):
    prefix = tokenize(lmprep, "a", [["one two", "one two", "one two"]], model=model)
    assert verdicts(lmprep, prefix, ALL) == {0: ("dup_line_frac", 2 / 3)}


def test_limits_can_be_changed(lmprep):
    job = f"{tokenize(lmprep, 'a', ['the end of it all'])} --filter gopher-quality --filter-limit"
    assert verdicts(lmprep, job, "gopher_short_doc=6") == {0: ("gopher_short_doc", 5)}
    assert verdicts(lmprep, job, "gopher_short_doc=5") == {0: ("gopher_below_avg_threshold", 2.6)}
    assert verdicts(lmprep, job, "gopher_short_doc=off gopher_below_avg_threshold=2.6") == {}
    for wrong, word in [("top_2_gram=1", "gopher_long_doc"), ("gopher_long_doc=few", "few"), ("5", "RULE=")]:
        lmprep.fails(f"select {job} {wrong} --dry-run", word, status=2)
    lmprep.fails("select a --filter c4 --dry-run", "fineweb", status=2)


def test_filters_come_before_deduplication_and_work_in_shards(lmprep):
    prefix = tokenize(lmprep, "a", [text for n in range(60) for text in (page(n), "Buy now " * 40)])
    done = lmprep(f"select {prefix} {ALL} --dedup exact --output one/x --dropped one/d.jsonl")
    assert "  top_2_gram: 60 rows" in done.stdout and "Out: 60 rows" in done.stdout
    lmprep(
        f"cluster --local --shards 3 select {prefix} {ALL} --dedup exact --output two/x --dropped two/d.jsonl"
    )
    assert tree(lmprep.folder / "one") == tree(lmprep.folder / "two")


def test_an_input_that_is_no_english_prose_stops_the_job(lmprep):
    prose = tokenize(lmprep, "prose", map(page, range(300)))
    code = tokenize(lmprep, "code", [f"x{n} = f({n})" for n in range(100)])
    job = f"select {prose} {code} --filter gopher-quality --output out/x"
    lmprep.fails(job, code, "100 of the 100", "dropped_share=off")
    assert "Out: 300 rows" in lmprep(f"{job} --dry-run").stdout
    assert "Out: 300 rows" in lmprep(f"{job} --filter-limit dropped_share=off").stdout


def texts_of_plain_words(count):
    """spaCy cuts these at their spaces, as lmprep does. They lie on both sides of most limits."""
    draw = random.Random(1)
    marks = ["#", "...", "…", "-", "•", "2024", "the", "of", "!", "b", "bb", "bbb", "é", "q" * 40]
    for _ in range(count):
        known = [word + "q" for word in some_words(draw, draw.choice([3, 30, 300, 300]))]
        known += draw.sample(marks, 4) * draw.choice([1, 10, 40])
        lines, length, start = [], draw.choice([3, 8, 30]), draw.choice(["", "", "", "- "])
        for _ in range(draw.randint(1, 25)):
            words = draw.choices(known, k=draw.randint(1, length))
            if lines and draw.random() < 0.2:
                words += draw.choice(lines).split()[: draw.randint(4, 12)]
            fresh = start + " ".join(words) + draw.choice(["", " !"])
            lines.append(draw.choice(lines) if lines and draw.random() < 0.05 else fresh)
        yield "".join(line + draw.choice(["\n", "\n", "\n\n", "\r\n"]) for line in lines)


def real_documents():
    pages = [*topics.values(), *(path.read_text() for path in sorted(ROOT.glob("docs/**/*.md")))]
    paragraphs = "\n\n".join(pages).split("\n\n")
    return ["\n\n".join(paragraphs[first : first + 8]) for first in range(0, len(paragraphs), 8)]


def compare(tool, python, texts):
    """For each filter, both tools' reasons for each text."""
    oracle = [python, Path(__file__).with_name("filter_oracle.py")]
    done = subprocess.run(oracle, input=json.dumps(texts), capture_output=True, text=True, check=True)
    prefix = tokenize(tool, "a", texts)
    for name, theirs in zip(FILTERS, json.loads(done.stdout), strict=True):
        ours = verdicts(tool, prefix, f"--filter {name}")
        yield [ours[row][0] if row in ours else None for row in range(len(texts))], theirs


@pytest.mark.torch
def test_the_same_words_give_datatroves_reasons(lmprep, torch_python):
    seen = set()
    for ours, theirs in compare(lmprep, torch_python, list(texts_of_plain_words(1500))):
        assert ours == theirs
        seen.update(theirs)
    assert len(seen) >= 22


@pytest.mark.torch
def test_real_documents_get_datatroves_verdicts(lmprep, torch_python):
    for ours, theirs in compare(lmprep, torch_python, real_documents()):
        agreed = sum(bool(one) == bool(other) for one, other in zip(ours, theirs, strict=True))
        assert agreed >= 0.97 * len(ours)
