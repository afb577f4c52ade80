"""inspect --card. The figures are worked out from the texts that each test writes."""

import json
import shutil

import pytest
from markdown_it import MarkdownIt
from support import ROOT

TOKENIZER = f"--tokenizer-model {ROOT}/tests/subwords/models/gpt2.json --append-eod"


def records(texts, **keys):
    return "".join(json.dumps({"text": text, **keys}) + "\n" for text in texts)


def blocks_of(card):
    """The headings, paragraphs and rows of tables as a renderer shows them, which must be plain text."""
    blocks, row = [], None
    for token in MarkdownIt("commonmark").enable("table").parse(card):
        assert token.type not in ("html_block", "code_block", "fence")
        if token.type == "tr_open":
            blocks.append(row := [])
        elif token.type == "tr_close":
            row = None
        elif token.type == "inline":
            assert {child.type for child in token.children} <= {"text", "code_inline"}
            (blocks if row is None else row).append("".join(child.content for child in token.children))
    return blocks


def card(lmprep, name):
    return blocks_of(lmprep(["inspect", name, "--card"]).stdout)


def headings(blocks):
    return [block for block in blocks if isinstance(block, str) and " made " in block]


def row(blocks, first):
    return next(block[1:] for block in reversed(blocks) if block[0] == first)


@pytest.fixture
def tokens_of(lmprep):
    """The size of a dataset's .bin files in 16-bit ids."""
    return lambda pattern: sum(path.stat().st_size for path in lmprep.folder.glob(pattern + ".bin")) // 2


def test_a_card_goes_back_to_the_raw_files_when_the_inputs_are_gone(lmprep, tokens_of):
    pages = [f"page number {n} of the web" for n in range(40)]
    web = records(pages + pages[:5], score=3) + records(["spam"] * 7, score=1) + "{broken\n"
    lmprep.write({"web.jsonl": web, "book.jsonl": records([f"chapter {n}" for n in range(9)])})
    lmprep(f"tokenize --input web.jsonl --where 'score > 2' --errors skip {TOKENIZER} --output raw/web")
    lmprep(f"tokenize --input book.jsonl {TOKENIZER} --output raw/book")
    lmprep("select raw/web --dedup exact --shard-tokens 100 --output raw/clean")
    lmprep("select raw/clean raw/book --shuffle --shard-tokens 100 --output out/mix")
    clean, book = tokens_of("raw/clean*"), tokens_of("raw/book*")
    repeated = tokens_of("raw/web*") - clean
    shutil.rmtree(lmprep.folder / "raw")

    blocks = card(lmprep, "out/mix")
    assert headings(blocks) == [
        "1. tokenize made raw/web_text_document",
        "2. select made raw/clean",
        "3. tokenize made raw/book_text_document",
        "4. select made out/mix",
    ]
    assert row(blocks, "Documents") == ["49"]
    assert row(blocks, "Tokens") == [f"{clean + book:,}"]
    assert "models/gpt2.json" in row(blocks, "Tokenizer")[0]
    assert row(blocks, "web.jsonl") == [f"{len(web):,}"]
    assert row(blocks, "where") == ["7", ""]
    assert row(blocks, "invalid records") == ["1", ""]
    assert row(blocks, "dedup-exact") == ["5", f"{repeated:,}"]
    assert row(blocks, "raw/book") == [str(book), str(book), f"{100 * book / (clean + book):.2f}%", "1.00"]
    assert blocks[blocks.index("4. select made out/mix") + 1].endswith("--shard-tokens 100, --shuffle.")


def test_the_lengths_are_those_of_all_shards(lmprep):
    lmprep.write({"train.txt": "".join("word " * n + "\n" for n in range(1, 101))})
    lmprep("preprocess --only-source --trainpref train.txt --destdir one")
    lmprep("select one/train --shard-tokens 1000 --output out/train")
    blocks = card(lmprep, "out/train")
    assert row(blocks, "Mean") == ["Shortest", "p25", "p50", "p75", "p90", "p99", "p99.9", "Longest"]
    assert row(blocks, "51.5") == ["2", "26", "51", "76", "91", "100", "101", "101"]
    assert row(blocks, "Dictionary")[0].startswith("8 symbols")


@pytest.mark.parametrize("name", ["a|b", "`x`", "a\\|b", "<img src=x>", "``[l](u)*_", " # a ", "![i](u)"])
def test_a_name_stays_text(lmprep, name):
    lmprep.write({f"{name}.jsonl": records(["some text"], kind=name)})
    condition = f"kind == {json.dumps(name)}"
    options = [*TOKENIZER.split(), "--where", condition, "--output", f"out/{name}"]
    lmprep(["tokenize", "--input", f"{name}.jsonl", *options])
    blocks = card(lmprep, f"out/{name}")
    assert blocks[0] == f"{name}_text_document"
    assert row(blocks, f"{name}.jsonl")
    assert any(f"--where {condition}" in block for block in blocks)


def test_a_merge_of_many_parts_keeps_its_totals(lmprep):
    lmprep.write({"a.txt": "one two\n"})
    lmprep("preprocess --only-source --trainpref a.txt --destdir part0")
    for number in range(1, 120):
        shutil.copytree(lmprep.folder / "part0", lmprep.folder / f"part{number}")
    lmprep(["merge", *(f"part{number}/train" for number in range(120)), "--output", "out/train"])
    blocks = card(lmprep, "out/train")
    assert "The list leaves out 21 earlier jobs." in blocks
    assert row(blocks, "further inputs") == ["60", "60", "16.67%", "1.00"]


def test_the_last_releases_datasets_have_a_card_for_each_side(lmprep):
    blocks = card(lmprep, str(ROOT / "tests/stored/0.2/select/whole/train"))
    assert [heading.rpartition("/")[2] for heading in headings(blocks)] == [
        "train.de-en.de",
        "train.de-en.en",
    ]


def test_another_tools_dataset_has_no_history(lmprep):
    lmprep.write({"a.txt": "one two\n"})
    lmprep("preprocess --only-source --trainpref a.txt --destdir out")
    shutil.rmtree(lmprep.folder / "out/.lmprep")
    assert card(lmprep, "out")[-1] == "No manifest records that."
    lmprep.fails("inspect nothing --card", "nothing")
