"""Shares that hold, and documents that are cut."""

import json
import random

import pytest
from selection import reference
from selection.corpora import EOD, MODELS, dropped, flat, read_pairs, sentence, tokenize, tree, write_pairs
from subwords.layouts import megatron_files, read_documents


def texts_of(tool, prefix):
    return [json.loads(line)["text"] for line in tool(f"decode {prefix}").stdout.splitlines()]


def rows_of(tool, prefix):
    return [flat(document) for document in read_documents(tool.folder / prefix)]


def book(seed, lines=60):
    draw = random.Random(seed)
    return "".join(sentence(draw, draw.randint(1, 12)) + "\n" for _ in range(lines))


def test_a_book_gets_its_share_and_no_more(lmprep):
    lmprep.write(megatron_files("pages", [[[1] * 19 + [EOD]]] * 400))
    lmprep.write(megatron_files("book", [[[2] * 500, [3] * 9499 + [EOD]]]))
    job = "select pages book --weights 95 5 --tokens 20K"
    said = lmprep(f"{job} --output out/x").stdout
    assert read_documents(lmprep.folder / "out/x")[950:] == [[[2] * 500, [3] * 499 + [EOD]]]
    assert "1,000 tokens (5.00%)" in said and "19,000 tokens (95.00%)" in said
    assert "Dropped by weights: 0 rows, 9,000 tokens" in said
    report = json.loads(lmprep(f"{job} --dry-run --json").stdout)
    assert [entry["share"] for entry in report["inputs"]] == [0.95, 0.05]


def test_weights_alone_make_the_largest_mix_that_repeats_nothing(lmprep):
    for name, mark, count in [("a", 1, 300), ("b", 2, 100), ("c", 3, 1)]:
        lmprep.write(megatron_files(name, [[[mark, i, 5, 6, EOD]] for i in range(count)]))
    for weights, a, b in [("1 1 0", 100, 100), ("6 1 0", 300, 50), ("3 1 0", 300, 100)]:
        lmprep(f"select a b c --weights {weights} --output out/x --overwrite")
        rows = rows_of(lmprep, "out/x")
        assert [row[0] for row in rows] == [1] * a + [2] * b
        assert len({tuple(row) for row in rows}) == len(rows)
    lmprep.fails("select a b --weights 1 1 --min-tokens 9 --output out/y", "give it the weight 0")


def test_a_pair_that_would_overshoot_is_passed_over(lmprep):
    pairs = write_pairs(lmprep, 3, 200)
    sizes = [len(source.split()) + len(target.split()) + 2 for source, target, _ in pairs]
    for seed in range(4):
        lmprep(f"select bin/train --tokens 150 --seed {seed} --output out/train --overwrite")
        taken = reference.drawn(sizes, 150, seed, 0, cuts=False)
        assert read_pairs(lmprep, "out/train") == [pairs[row] for row, _ in taken]
        assert abs(sum(size for _, size in taken) - 150) <= 1
    lmprep.fails("select bin/train --split-long 5 --output out/y", "no pairs", "--max-tokens", status=2)


def test_a_chat_is_never_cut(lmprep):
    lmprep.write({"in": 3 * (json.dumps({"p": "one", "c": " two" * 40}) + "\n")})
    flags = f"--prompt-key p --completion-key c --tokenizer-model {MODELS}/gpt2.json"
    lmprep(f"tokenize --input in {flags} --output-prefix a/x")
    lmprep("select a/x --output out/all")
    chat = rows_of(lmprep, "out/all")[0]
    done = lmprep(f"select a/x --tokens {len(chat) * 3 // 2} --output out/x")
    assert rows_of(lmprep, "out/x") == [chat]
    assert f"it gives {len(chat)} tokens for a share of" in done.stderr
    lmprep.fails("select a/x --split-long 9 --output out/y", "loss mask", status=2)


def test_long_documents_are_split_at_the_last_line_end_that_fits(lmprep):
    texts = ["short", book(1), "tiny\n", book(2)]
    said = lmprep(f"select {tokenize(lmprep, 'a', texts)} --split-long 100 --output out/x").stdout
    pieces, rows = texts_of(lmprep, "out/x"), rows_of(lmprep, "out/x")
    assert "".join(pieces) == "".join(texts)
    assert f"Split: 2 rows into {len(pieces) - 2} pieces" in said
    assert all(piece.endswith("\n") for piece in pieces[1:])
    assert max(map(len, rows)) <= 100
    assert rows == rows_of(lmprep, tokenize(lmprep, "again", pieces))
    inner = [i for i in range(1, len(pieces) - 1) if pieces[i] + pieces[i + 1] in texts[1] + "|" + texts[3]]
    longer = [pieces[i] + pieces[i + 1].splitlines(keepends=True)[0] for i in inner]
    assert min(map(len, rows_of(lmprep, tokenize(lmprep, "longer", longer)))) > 100


def test_a_long_line_is_split_between_words_and_leaves_no_scrap(lmprep):
    text = "title\n" + sentence(random.Random(1), 200)
    lmprep(f"select {tokenize(lmprep, 'a', [text])} --split-long 50 --output out/x")
    pieces = texts_of(lmprep, "out/x")
    assert "".join(pieces) == text and all(piece.startswith(" ") for piece in pieces[1:])
    assert all(25 < len(row) <= 50 for row in rows_of(lmprep, "out/x")[:-1])


@pytest.mark.parametrize(("model", "flags"), [("gpt2.json", "--append-eod"), ("llama2.json", "")])
def test_no_cut_splits_a_character(lmprep, model, flags):
    text = "".join(random.Random(1).choices("語學漢🙂é", k=300))
    prefix = tokenize(lmprep, "a", [text], flags, model)
    lmprep(f"select {prefix} --split-long 23 --output out/x")
    assert "".join(texts_of(lmprep, "out/x")) == text
    for tokens in range(400, 404):
        lmprep(f"select {prefix} --tokens {tokens} --output out/y --overwrite")
        (cut,) = texts_of(lmprep, "out/y")
        assert text.startswith(cut) and tokens - 4 < len(rows_of(lmprep, "out/y")[0]) <= tokens


@pytest.mark.parametrize("kind", ["megatron", "llmc", "parquet"])
def test_each_piece_has_the_special_tokens_of_a_document(lmprep, kind):
    prefix = tokenize(lmprep, "a", [book(1)], "--append-eod --eod-token </s>", "llama2.json")
    (whole,) = rows_of(lmprep, prefix)
    lmprep(f"select {prefix} --split-long 64 --format {kind} --output mid/x")
    lmprep("select mid/x --format megatron --output out/x")
    rows = rows_of(lmprep, "out/x")
    assert len(rows) > 5 and {(row[0], row[-1]) for row in rows} == {(1, 2)}
    assert [i for row in rows for i in row[1:-1]] == whole[1:-1]
    lmprep.fails(f"select {prefix} --split-long 2 --output out/y", "2 special tokens", status=2)


def test_sentences_are_lines_and_stay_apart(lmprep):
    document = [[1] * 3, [2] * 4, [3] * 20, [4], [5, 5, EOD]]
    lmprep.write(megatron_files("a", [document, [[7, EOD]]]))
    done = lmprep("select a --split-long 10 --output out/x")
    assert "cuts anywhere" in done.stderr
    assert read_documents(lmprep.folder / "out/x") == [
        [[1] * 3, [2] * 4 + [EOD]],
        [[3] * 9 + [EOD]],
        [[3] * 9 + [EOD]],
        [[3, 3], [4], [5, 5, EOD]],
        [[7, EOD]],
    ]


def test_a_fairseq_sentence_is_split_between_words(lmprep):
    lmprep.write({"text": "a b c@@ d e f g\nh\n"})
    lmprep("preprocess --only-source --trainpref text --destdir bin")
    lmprep("select bin/train --split-long 4 --output out/train")
    assert lmprep("decode out/train").stdout == "a b\nc@@ d e\nf g\nh\n"


def test_documents_are_judged_and_held_out_whole(lmprep):
    books = [book(seed, 30) for seed in range(20)]
    job = f"select {tokenize(lmprep, 'a', books + books[:3])} --dedup exact --valid-fraction 0.3"
    lmprep(f"{job} --output whole/x")
    lmprep(f"{job} --split-long 100 --output out/x --dropped dropped.jsonl")
    assert texts_of(lmprep, "out/x_valid") == texts_of(lmprep, "whole/x_valid") != []
    assert "".join(texts_of(lmprep, "out/x")) == "".join(texts_of(lmprep, "whole/x"))
    assert [entry["row"] for entry in dropped(lmprep)] == [20, 21, 22]


@pytest.mark.parametrize("shuffle", ["", "--shuffle"])
def test_pieces_are_the_same_under_cluster(lmprep, shuffle):
    a, b = (tokenize(lmprep, name, ["x", *(book(name + str(n)) for n in range(9))]) for name in "ab")
    job = f"select {a} {b} --split-long 300 --weights 30 1 --tokens 62K --valid-fraction 0.1 {shuffle}"
    said = lmprep(f"{job} --output whole/x").stdout
    assert "(96.7" in said or "(96.8" in said
    lmprep(f"cluster --local --shards 5 {job} --output sharded/x")
    assert tree(lmprep.folder / "sharded") == tree(lmprep.folder / "whole")
    assert max(map(len, rows_of(lmprep, "whole/x"))) <= 300
