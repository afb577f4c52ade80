"""--exclude and --dedup keep the rows that only look like a leak or a copy, and still drop the real ones."""

import json
import random

import pytest
from selection.corpora import MODELS, dropped, sentence, tokenize

INSTRUCTION = "Read the passage below with care, and then choose the one answer that follows from it best."
CANARY = "KEEP THIS BENCHMARK OUT OF EVERY CORPUS THAT A MODEL LEARNS FROM. canary GUID 0a1b2c3d-4e5f"


def prose(seed, count):
    return sentence(random.Random(seed), count)


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def select(tool, flags):
    """The dropped rows, and the warnings."""
    done = tool(f"select {flags} --dry-run --dropped dropped.jsonl --overwrite")
    return [entry["row"] for entry in dropped(tool)], done.stderr


def exclude(tool, items, texts):
    tool.write({"quiz.jsonl": as_lines(items)})
    return select(tool, f"{tokenize(tool, 'a', texts)} --exclude quiz.jsonl")


def deduplicate(tool, examples, kind="near"):
    tool.write({"e.jsonl": as_lines({"p": prompt, "c": " " + answer} for prompt, answer in examples)})
    keys = "--prompt-key p --completion-key c --eod-token '<|endoftext|>'"
    tool(f"tokenize --input e.jsonl --tokenizer-model {MODELS / 'gpt2.json'} --output-prefix e {keys}")
    return select(tool, f"e_c_document --dedup {kind}")[0]


@pytest.mark.parametrize(
    "series",
    [
        range(1, 30),
        range(1990, 2020),
        range(100, 0, -5),
        "abcdefghijklmnopqrstuvwxyz",
        [0, 1] * 15,
        ["no"] * 30,
    ],
)
def test_a_series_is_no_leak(lmprep, series):
    listed = ", ".join(map(str, series))
    question = f"Sort {listed} backwards, then say why."
    texts = [f"data = [{listed}]", f"Homework: {question}"]
    assert exclude(lmprep, [{"question": question, "answer": listed}], texts)[0] == [1]


def test_a_sum_of_numbers_is_found_whole(lmprep):
    question = " + ".join(map(str, random.Random(1).sample(range(9999), 16)))
    assert exclude(lmprep, [{"question": question}], [f"{question} = ?", question[:-20]])[0] == [0]


@pytest.mark.parametrize("count", [2, 20, 1500])
@pytest.mark.parametrize("shape", ["{0} {1}", "{1} {0}", "apart"])
def test_a_shared_instruction_is_no_leak(lmprep, shape, count):
    questions = [f"What {prose(n, 9)}" for n in range(count)]
    items = [
        {"task": INSTRUCTION, "q": q} if shape == "apart" else {"q": shape.format(INSTRUCTION, q)}
        for q in questions
    ]
    nearly = questions[0].rsplit(" ", 7)[0]
    clean = [f"{INSTRUCTION} {nearly} {prose(-1, 9)[::-1]} {INSTRUCTION}"]
    assert exclude(lmprep, items, clean + [questions[1]] * 50) == (list(range(1, 51)), "")


def test_a_few_words_beside_an_instruction_are_found_with_it(lmprep):
    items = [{"q": f"{INSTRUCTION} What is {n} + {n * n}?"} for n in range(30)]
    assert exclude(lmprep, items, [f"{INSTRUCTION} What is 7 + 50?", items[7]["q"]]) == ([1], "")


def test_copies_of_an_item_and_a_passage_with_a_few_questions_are_no_boilerplate(lmprep):
    items = [{"id": f"copy-{n}", "q": prose(0, 20)} for n in range(50)]
    items += [{"passage": prose(1 + n // 5, 40), "q": prose(100 + n, 9)} for n in range(100)]
    assert exclude(lmprep, items, [prose(0, 20), prose(3, 40), prose(99, 40)])[0] == [0, 1]


@pytest.mark.parametrize("files", [1, 3])
def test_a_question_with_several_solutions_is_no_boilerplate(lmprep, files):
    questions = [prose(n, 30) for n in range(8)]
    items = [{"q": questions[n % 8], "solution": prose(100 + n, 30)} for n in range(24)]
    lmprep.write({f"quiz{n}.jsonl": as_lines(items[n::files]) for n in range(files)})
    assert select(lmprep, f"{tokenize(lmprep, 'a', [*questions, 'x'])} --exclude 'quiz*'")[0] == list(
        range(8)
    )


@pytest.mark.parametrize("files", [1, 4])
def test_a_small_benchmarks_instruction_is_no_leak(lmprep, files):
    items = [{"q": f"{INSTRUCTION} {prose(n, 20)}"} for n in range(4)]
    lmprep.write({f"quiz{n}.jsonl": as_lines(items[n::files]) for n in range(files)})
    lmprep.write({"quiz9.jsonl": as_lines({"q": prose(n, 20)} for n in range(10, 50 if files == 1 else 11))})
    texts = [f"{INSTRUCTION} {prose(99, 20)}", items[0]["q"]]
    assert select(lmprep, f"{tokenize(lmprep, 'a', texts)} --exclude 'quiz*'")[0] == [1]


def test_a_short_question_is_found_after_a_passage_that_all_share(lmprep):
    passage = prose(0, 60)
    items = [{"passage": passage, "q": f"Who is {prose(n, 1)}?"} for n in range(1, 11)]
    texts = [passage, f"{passage}\nQuestion: {items[3]['q']}", f"{passage}\nQuestion: Who is he?"]
    assert exclude(lmprep, items, texts)[0] == [1]


ADDRESS = "example.org/wiki/List_of_moons_by_size_and_their_mass"


@pytest.mark.parametrize("beside", [f"https://{ADDRESS}", ADDRESS, CANARY])
def test_a_short_question_is_found_by_its_choices_and_is_not_protected_by_its_metadata(lmprep, beside):
    item = {"q": "Which moon is largest", "subject": "sky", "choices": ["Io", "Titan", "Ganymede", "Luna"]}
    texts = [
        "Which moon is largest?\nA. Io\nB. Titan\nC. Ganymede\nD. Luna",
        "Which moon is largest? (1) Io (2) Titan (3) Ganymede (4) Luna",
        "Which moon is largest? Io, Titan, Ganymede, Luna",
        "Which moon is largest? Nobody knew.",
        f"See {beside} for more.",
    ]
    rows, warnings = exclude(lmprep, [item | {"source": beside}], texts)
    assert rows == [0, 1, 2]
    assert "quiz.jsonl:1: warning: 1 of 1 test item is too short" in warnings


@pytest.mark.parametrize(("first", "characters_in_word"), [(0x4E00, 2), (0x0E01, 3)])
def test_a_character_is_part_of_a_word(lmprep, first, characters_in_word):
    text = "".join(map(chr, random.Random(1).sample(range(first, first + 46), 46)))
    run, phrase = text[: 13 * characters_in_word], text[::-1][: 8 * characters_in_word]
    items = [{"q": text}, {"q": phrase}, {"q": text[::2][:15]}]
    assert exclude(lmprep, items, [run[:-1], run, phrase, items[2]["q"]])[0] == [1, 2]


def test_texts_that_differ_in_their_numbers_stay(lmprep):
    sums = [f"The sum of {n} and {n + 100} is {2 * n + 100}." for n in range(50)]
    assert select(lmprep, f"{tokenize(lmprep, 'a', sums)} --dedup near")[0] == []


SHARED = prose(0, 400)
DIFFERENT_EXAMPLES = {
    "system prompt": lambda n: (f"{SHARED} {prose(n, 10)}", prose(-n - 1000, 10)[::-1]),
    "passage": lambda n: (f"{SHARED} Was it in {n}?", "Yes"),
    "question first": lambda n: (f"Was it in {n}? {SHARED}", "Yes"),
    "canned answer": lambda n: (f"{SHARED} Tell me of {n}.", prose(1, 80)),
    "question within": lambda n: (f"{SHARED} {prose(n + 1, 30)} {prose(1, 40)}", prose(1, 12)),
    "operator": lambda n: (
        f"{SHARED} What is {n // 4} {'*/×÷'[n % 4]} 1?",
        f"It is {n // 4}, as any number times or over one",
    ),
    "code": lambda n: (f"Use {n // 4}.", f"return x {'+-<>'[n % 4]} {n // 4}"),
    "one prompt": lambda n: (SHARED, f"The number that I have chosen for you is {n}"),
}


@pytest.mark.parametrize("kind", DIFFERENT_EXAMPLES)
def test_examples_that_differ_in_a_question_or_an_answer_stay(lmprep, kind):
    assert deduplicate(lmprep, map(DIFFERENT_EXAMPLES[kind], range(1, 200))) == []


def test_near_copies_of_an_example_go(lmprep):
    prompt, answer = f"{SHARED} {prose(1, 10)}", prose(2, 200)
    examples = [
        (prompt, answer),
        (prompt, f"{answer} Goodbye."),
        (f"Today is Monday. {prompt}", answer),
        (prompt, prose(3, 200)),
        ("Is it in the north?", "Yes"),
        ("is it in the North", "yes."),
        (prompt, prose(4, 12)),
        (f"Hello. {prompt}", prose(4, 12)),
    ]
    assert deduplicate(lmprep, examples) == [1, 2, 5, 7]


def test_equal_ids_under_another_mask_are_no_copy(lmprep):
    examples = [("one two", "three"), ("one", "two three"), ("one two", "three")]
    assert deduplicate(lmprep, examples, "exact") == [2]
