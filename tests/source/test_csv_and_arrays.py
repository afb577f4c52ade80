"""CSV, TSV and JSON arrays, as Python writes them, give what the same records give as JSON Lines."""

import csv
import gzip
import io
import json
import random

import pytest
from source.forms import RUN, TINY_CHUNKS
from source.test_tables import PAIR, TOKENIZE, expected_tokens, jsonl, tokens
from subwords.texts import PROSE
from support import SAMPLES, read_words

pytestmark = pytest.mark.usefixtures("arrow_module")

JOB = f"{TOKENIZE} --output-prefix out/p --input"
ODD_TEXTS = [
    "007",
    "NA",
    "null",
    "",
    " padded ",
    'a "b", c;\td',
    '"',
    "two\r\nlines\n",
    "\\",
    '\\"}],',
    "x\r",
]
ROWS = [{"id": str(number), "text": text} for number, text in enumerate([*PROSE, *ODD_TEXTS] * 3)]


def as_csv(rows, **dialect):
    writer = csv.DictWriter(out := io.StringIO(), list(rows[0]), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue()


FORMS = {
    "a.csv": as_csv(ROWS),
    "semicolons.CSV": "\ufeff\r\n" + as_csv(ROWS, delimiter=";") + ";\r\n\r\n;;;\r\n",
    "tabs.csv": as_csv(ROWS, delimiter="\t", quoting=csv.QUOTE_ALL).rstrip(),
    "wide.csv": as_csv(ROWS).encode("utf-16"),
    "A.CSV.GZ": gzip.compress(as_csv(ROWS).encode()),
    "a.json": json.dumps(ROWS),
    "indented.JSON": json.dumps(ROWS, indent=2, ensure_ascii=False).replace("\n", "\r\n").encode("utf-8-sig"),
    "wide.json": json.dumps(ROWS, indent=1).encode("utf-16"),
    "a.json.gz": gzip.compress(json.dumps(ROWS, indent="\t").encode()),
    "lines.json": jsonl(ROWS),
    "unnamed": json.dumps(ROWS),
}


@pytest.mark.parametrize("flags", ["", TINY_CHUNKS])
def test_each_form_gives_the_same_tokens(lmprep, flags):
    lmprep.write(FORMS)
    assert tokens(lmprep, f"{' '.join(FORMS)} {flags}") == expected_tokens(lmprep, ROWS * len(FORMS))


def test_shards_and_held_out_documents_are_the_same(lmprep):
    lmprep.write(FORMS)
    expected = expected_tokens(lmprep, ROWS * 2, flags := "--valid-fraction 0.3")
    assert tokens(lmprep, f"a.csv a.json {flags}", "cluster --local --shards 3") == expected


@pytest.mark.parametrize(("name", "form"), [("a.csv", "csv"), ("a.json", "json"), ("lines.json", "json")])
def test_the_flag_overrules_the_name_and_serves_a_pipe(lmprep, name, form):
    expected = expected_tokens(lmprep, ROWS)
    lmprep.write({"wrong.tsv": FORMS[name]})
    assert tokens(lmprep, f"wrong.tsv --input-format {form}") == expected
    assert tokens(lmprep, f"- --input-format {form}", stdin=FORMS[name].encode()) == expected


@pytest.mark.parametrize("seed", range(3))
def test_random_cells_and_records(lmprep, seed):
    chance = random.Random(seed)
    pieces = ['"', '"', ",", ";", "\t", "\n", "\r", "\r\n", "\\", "]", "{", " ", "é", "a word", "x" * 40]

    def text():
        return "".join(chance.choices(pieces, k=chance.randrange(8)))

    rows = [{"before": text(), "text": text(), "after": text() + "."} for _ in range(300)]
    lmprep.write(
        {"a.csv": as_csv(rows, delimiter=",;\t"[seed]), "a.json": json.dumps(rows, indent=seed or None)}
    )
    assert tokens(lmprep, f"a.csv a.json --chunk-bytes {16 << 3 * seed}") == expected_tokens(lmprep, rows * 2)


def test_one_column_tells_an_empty_text_from_an_empty_row(lmprep):
    lmprep.write(
        {"a.csv": 'text\none\n\n""\ntwo', "empty.csv": "", "header.csv": "id,text", "empty.json": "[ ]"}
    )
    assert tokens(lmprep, "a.csv empty.csv header.csv empty.json") == expected_tokens(
        lmprep, [{"text": text} for text in ("one", "", "two")]
    )


def test_a_row_may_be_longer_than_what_is_sampled(lmprep):
    rows = [{"1": "a;b", "2": "one,\n" * 30000}, {"1": "c", "2": "two"}]
    lmprep.write({"a.csv": as_csv(rows).partition("\n")[2]})
    assert tokens(lmprep, "a.csv --columns 2") == expected_tokens(lmprep, rows, "--columns 2")
    lmprep.fails(f"{JOB} a.csv --columns 2 --max-record-bytes 1000", "a.csv:1:", "--max-record-bytes")


@pytest.mark.parametrize("flags", ["", f"--lowercase --normalize nfd {TINY_CHUNKS}", "--dataset-impl raw"])
def test_preprocess_mixes_records_and_plain_text(lmprep, flags):
    rows = [{"Id": "1", "text": 'Él said\n"É"'}, {"Id": "2", "text": "Second, Row"}]
    plain = 'Él said\n"É"\nSecond, Row\n'
    lmprep.write({"1.csv": as_csv(rows), "2.json": json.dumps(rows), "3.txt": plain, "4.jsonl": jsonl(rows)})
    lmprep.write({"plain": plain * 4})
    lmprep(f"{RUN} plain {flags} --destdir plain-out")
    lmprep(f"{RUN} '[1-4].*' {flags}")
    assert lmprep.files() == lmprep.files("plain-out")


@pytest.mark.parametrize("flag", ["--exact-fairseq", "--input-format lines"])
def test_preprocess_can_read_a_csv_as_plain_text(lmprep, flag):
    lmprep.write({"a.csv": "id,text\n1,a b\n"})
    lmprep(f"{RUN} a.csv {flag}")
    assert read_words(lmprep.folder / "out") == ["id,text", "1,a b"]
    lmprep.fails(f"{RUN} a.csv {flag} --columns text", "a.csv: error:", "no keys or columns", status=2)


@pytest.mark.parametrize("before", ["", "cluster --local --shards 2"])
def test_a_tsv_without_a_header_gives_a_pair(lmprep, before):
    lmprep.write({"p.tsv": '1\t"Geh !\t2\t"Go ."\r\n\t\t\t\r\n3\tfehlt\r\n4\tJa ."\t5\tYes , "sir"'})
    job = f"{before} {PAIR} p.tsv --columns 2 4"
    lmprep.fails(
        f"{job} --destdir failed",
        "p.tsv:3: error: this row has 2 cells, but the first row has 4",
        "--errors skip",
    )
    lmprep(f"{job} --destdir out --errors skip")
    assert read_words(lmprep.folder / "out", "train.de-en.de", "dict.de.txt") == ['"Geh !', 'Ja ."']
    assert read_words(lmprep.folder / "out", "train.de-en.en", "dict.en.txt") == ['"Go ."', 'Yes , "sir"']


@pytest.mark.parametrize("title", ["My pairs\n", "My pairs\t\n\t\n"])
def test_a_title_above_numbered_columns_is_no_pair(lmprep, title):
    lmprep.write({"p.tsv": title + "Ja\tYes\nNein\tNo\n"})
    lmprep.fails(f"{PAIR} p.tsv --columns 1 2", "p.tsv:1: error: 'My pairs", "if it is a title")


@pytest.mark.parametrize("name", ["a.csv", "a.json"])
def test_where_takes_a_cell_for_what_it_is_compared_with(lmprep, name):
    scores = [10, 2.5, None, 3]
    rows = [
        {"score": score, "code": f"00{number}", "text": PROSE[number]} for number, score in enumerate(scores)
    ]
    lmprep.write({"a.csv": as_csv(rows), "a.json": json.dumps(rows)})
    assert tokens(lmprep, f"{name} --where 'score >= 3'") == expected_tokens(lmprep, [rows[0], rows[3]])
    assert tokens(lmprep, f"""{name} --where "code == '001'" """) == expected_tokens(lmprep, [rows[1]])


def test_pairs_in_a_file_of_another_name_are_told_of_the_flag(lmprep):
    lmprep.write({"deu.txt": "Ja\tYes\n"})
    lmprep.fails(f"{PAIR} deu.txt --columns 1 2", "deu.txt.de: error: no such file", "--input-format tsv")


def test_a_stray_cr_in_a_tsv_can_be_a_space(lmprep):
    lmprep.write({"a.tsv": "id\ttext\n" + "1\tone\rtwo\n" * 9})
    lmprep(f"{RUN} a.tsv --line-ends lf {TINY_CHUNKS}")
    assert read_words(lmprep.folder / "out") == ["one two"] * 9


@pytest.mark.parametrize("text", ['say "no" now', "two\nlines", "a\ttab"])
@pytest.mark.parametrize("keys", [["text"], ["id", "text"], ["text", "id"]])
def test_a_tsv_from_a_spreadsheet_stops_with_the_flag_that_reads_it(lmprep, text, keys):
    rows = [dict.fromkeys(keys, "plain"), dict.fromkeys(keys, "plain") | {"text": text}]
    lmprep.write({"a.tsv": as_csv(rows, delimiter="\t")})
    lmprep.fails(f"{JOB} a.tsv --errors skip", "quoted", "--input-format csv")
    assert tokens(lmprep, "a.tsv --input-format csv") == expected_tokens(lmprep, rows)


def test_a_tsv_that_is_said_to_be_one_keeps_doubled_quotes(lmprep):
    lmprep.write({"a.tsv": 'id\ttext\n1\t"a ""b"" c"\n'})
    lmprep(f"{RUN} a.tsv --input-format tsv")
    assert read_words(lmprep.folder / "out") == ['"a ""b"" c"']


LONG_CSV = "id,text\n" + '1,"one\ntwo"\n\n' * 20
LONG_ARRAY = "[\n" + ' {\n  "text": "one"\n },\n' * 20


@pytest.mark.parametrize("flags", ["", TINY_CHUNKS])
@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.csv",
            "My export\n\nid;text\n1;a\n",
            "a.csv:1: error: 'My export' stands above the header, which is in line 3",
        ),
        (
            "a.csv",
            "id,body\n1,a\n",
            "a.csv:1: error: there is no column 'text'; choose with --columns among 'id', 'body'",
        ),
        ("a.csv", "text,text\na,b\n", "a.csv:1: error: the header has the column 'text' twice"),
        ("a.csv", LONG_CSV + "2,a,b\n", "a.csv:62: error: this row has 3 cells, but the header has 2"),
        ("a.csv", LONG_CSV + LONG_CSV, "a.csv:62: error: the header stands here again"),
        ("a.csv", LONG_CSV + '2,"cut\n3,off\n', "a.csv:62: error: a quotation mark opens a cell"),
        ("a.csv", LONG_CSV + '2,"a\n3,"b"\n', "a.csv:62: error: a cell goes on after its closing"),
        ("a.csv", LONG_CSV + '2,"a "x""b\n"\n",c\n', "a.csv:62: error: a cell goes on after its closing"),
        (
            "a.csv",
            LONG_CSV.encode() + b"2,caf\xe9\n",
            "a.csv:62: error: invalid UTF-8 (byte 0xE9); if the file is Latin-1",
        ),
        ("a.tsv", '"id"\t"text"\n1\t"a"\n', "a.tsv:1: error: the header is quoted"),
        ("a.tsv", "id,text\n1,a\n", "a.tsv:1: error: the header has no tabs; pass --input-format csv"),
        (
            "a.json",
            LONG_ARRAY + ' {\n"body": 1}]',
            "a.json:62: error: record 21: the record has no key 'text'",
        ),
        (
            "a.json",
            LONG_ARRAY + ' {"text" 1}]',
            "a.json:62: error: record 21: the record is not one valid JSON",
        ),
        ("a.json", LONG_ARRAY + " null]", "a.json:62: error: record 21: 'null' is not a JSON object"),
        ("a.json", LONG_ARRAY + ' {\n"text": "cu', "a.json:62: error: record 21: it does not end"),
        ("a.json", LONG_ARRAY + ' {"text": "a\nb"}]', "a.json:62: error: record 21: a string runs past"),
        ("a.json", LONG_ARRAY + ' {"text": "a"}', "a.json:62: error: the array does not end"),
        ("a.json", LONG_ARRAY + "]", "a.json:62: error: there is a stray comma after record 20"),
        ("a.json", '[{"text": "a"}\n{"text": "b"}]', "a.json:2: error: a comma is missing after record 1"),
        ("a.json", '[{"text": "a"}]\n[]', "a.json:2: error: text follows the end of the array"),
        ("a.json", '["a", "b"]', "a.json:1: error: the array holds strings"),
        ("a.jsonl", '[\n{"text": "a"}]', "one object a line; pass --input-format json"),
        (
            "a.txt",
            "[Intro] Words in {braces}.\n{\n",
            "--input-format lines if each line is a document, or --input-format text if each file",
        ),
    ],
    ids=lambda value: value[-40:] if isinstance(value, str) and "\n" not in value else "",
)
def test_an_error_has_its_line_and_its_remedy(lmprep, name, content, message, flags):
    lmprep.write({name: content})
    lmprep.fails(f"{JOB} {name} {flags}", message)


def ragged_csv(rows):
    return "id,text\n" + "".join(",".join(row.values()) + "\n" for row in rows)


def test_a_pipes_array_has_no_lines_to_name(lmprep):
    lmprep.fails(f"{JOB} -", ": error: record 21: ", stdin=(LONG_ARRAY + "1]").encode())


@pytest.mark.parametrize(
    ("name", "write"), [("a.jsonl", jsonl), ("a.json", json.dumps), ("a.csv", ragged_csv)]
)
def test_skipping_is_advised_only_where_it_leaves_records(lmprep, name, write):
    sound, bad = {"id": "1", "text": "one"}, {"id": "2"}
    lmprep.write({name: write([bad, bad])})
    assert "--errors skip" not in lmprep.fails(f"{JOB} {name}").stderr
    lmprep.fails(f"{RUN} {name} --errors skip", "every record is invalid")
    lmprep.write({name: write([bad, sound, sound])})
    lmprep.fails(f"{JOB} {name}", "--errors skip")
    assert tokens(lmprep, f"{name} --errors skip") == expected_tokens(lmprep, [sound, sound])


def test_a_csv_in_windows_encoding(lmprep):
    rows = [{"text": "“café”"}]
    lmprep.write({"a.csv": as_csv(rows).encode("cp1252")})
    assert tokens(lmprep, "a.csv --encoding cp1252") == expected_tokens(lmprep, rows)


@pytest.mark.parametrize("name", ["a.csv", "a.json"])
def test_learn_bpe_and_completions_read_them_too(lmprep, name):
    lmprep.write({name: FORMS[name], "same.jsonl": jsonl(ROWS)})
    for source in name, "same.jsonl":
        lmprep(f"learn-bpe --type codes --merges 30 --input {source} --output {source}.out/codes")
    assert lmprep.files(f"{name}.out") == lmprep.files("same.jsonl.out")
    flags = "--prompt-key id --completion-key text"
    assert tokens(lmprep, f"{name} {flags}") == expected_tokens(lmprep, ROWS, flags)


QUESTIONS = [
    "Which river carries the most water through the middle of Vienna?",
    "How many ferries cross the northern strait on a winter morning, at most?",
]
QUIZ = [{"Question": question, "Best Answer": "Nobody has counted"} for question in QUESTIONS]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("quiz.csv", as_csv(QUIZ)),
        ("quiz.csv", as_csv(QUIZ).partition("\n")[2]),
        ("quiz.CSV", as_csv(QUIZ, delimiter=";").partition("\n")[2]),
        ("quiz.tsv", as_csv(QUIZ, delimiter="\t")),
        ("quiz.json", json.dumps(QUIZ, indent=2)),
    ],
    ids=["csv", "no header", "semicolons", "tsv", "array"],
)
def test_exclude_takes_every_cell(lmprep, name, content):
    lmprep.write({name: content})
    expected_tokens(
        lmprep, [{"text": f"Quiz night. {text} Nobody knew."} for text in ["Hedges.", *QUESTIONS]]
    )
    done = lmprep(f"select out/p --exclude {name} --output kept/p --dropped dropped.jsonl")
    dropped = (lmprep.folder / "dropped.jsonl").read_text().splitlines()
    assert [json.loads(line)["row"] for line in dropped] == [1, 2]
    assert "warning" not in done.stderr


def test_the_samples_hold_the_same_records(lmprep):
    rows = json.loads((SAMPLES / "forms/notes.json").read_text())
    expected = expected_tokens(lmprep, rows)
    assert tokens(lmprep, f"{SAMPLES}/forms/notes.json") == expected
    assert tokens(lmprep, f"{SAMPLES}/forms/notes.csv") == expected
    lmprep(f"{PAIR} {SAMPLES}/forms/pairs.tsv --columns 1 2 --destdir pairs")
    pairs = [line.split("\t") for line in (SAMPLES / "forms/pairs.tsv").read_text().splitlines()]
    assert read_words(lmprep.folder / "pairs", "train.de-en.en", "dict.en.txt") == [pair[1] for pair in pairs]
