"""What all commands have in common: --json, --output, the help's width and the summaries' wording."""

import fcntl
import json
import os
import pty
import re
import shlex
import struct
import termios

import pytest
from support import ROOT

TOKENIZE = f"tokenize --input a.jsonl --tokenizer-model {ROOT}/tests/subwords/models/gpt2.json"


@pytest.fixture(autouse=True)
def corpus(lmprep):
    lmprep.write({"a.jsonl": '{"text": "one two"}\n' * 1200, "a.txt": "a b\nc\n", "words": "a\nb\n"})


def report(lmprep, command):
    return json.loads(lmprep(f"{command} --json").stdout)


def test_every_command_that_reports_has_json(lmprep):
    made = report(lmprep, f"{TOKENIZE} --output d/p --timings")["datasets"][0]
    name = made["prefixes"][0]
    tokens = (lmprep.folder / f"{name}.bin").stat().st_size // 2
    assert (made["documents"], made["tokens"]) == (1200, tokens)
    assert report(lmprep, f"verify {name} --quiet")["datasets"][0]["tokens"] == tokens
    assert report(lmprep, f"inspect {name}")["datasets"][0]["tokens"] == tokens
    assert report(lmprep, f"merge {name} {name} --output m/p")["tokens"] == 2 * tokens
    assert report(lmprep, f"select {name} --dedup exact --output s/p")["rows_out"] == 1
    assert report(lmprep, "learn-bpe --input a.jsonl --merges 2 --output bpe")["merges"] == 2
    assert (
        report(lmprep, "preprocess --only-source --trainpref a.txt --destdir f")["datasets"][0]["tokens"] == 5
    )
    assert "2 sents" in (lmprep.folder / "f/preprocess.log").read_text()
    assert report(lmprep, "dict merge f/dict.txt f/dict.txt --output sum.txt") == {
        "output": "sum.txt",
        "symbols": 8,
    }
    assert report(lmprep, "dict convert words --output converted.txt")["output"] == "converted.txt"


def test_verify_reports_a_fault_as_json_and_fails(lmprep):
    lmprep("preprocess --only-source --trainpref a.txt --destdir f")
    lmprep.write({"f/train.bin": "x"})
    assert json.loads(lmprep.fails("verify f --json").stdout)["datasets"][0]["fault"]["text"]


@pytest.mark.parametrize(
    "command", ["cluster --json --shards 2 --local JOB", "cluster --shards 2 --local JOB --json"]
)
def test_cluster_prints_one_object(lmprep, command):
    command = command.replace("JOB", f"{TOKENIZE} --output d/p")
    assert json.loads(lmprep(command).stdout)["datasets"][0]["documents"] == 1200
    status = report(lmprep, "cluster status d")
    assert json.loads(lmprep(command).stdout) == status
    assert status["jobs"][0]["finished"]
    assert [task["state"] for task in status["jobs"][0]["stages"][0]["tasks"]] == ["done", "done"]


def test_cluster_gives_the_ids_of_submitted_jobs(lmprep):
    lmprep.write({"bin/sbatch": "#!/bin/sh\ncat >/dev/null; echo 77\n", "bin/squeue": "#!/bin/sh\n"})
    for program in (lmprep.folder / "bin").iterdir():
        program.chmod(0o755)
    path = {"PATH": f"{lmprep.folder}/bin:{os.environ['PATH']}"}
    said = json.loads(lmprep(f"cluster --shards 2 --json {TOKENIZE} --output d/p", env=path).stdout)
    assert said["submitted"][0] == {"stage": "encode", "job": "77", "tasks": 2}
    assert not said["jobs"][0]["finished"]


def test_output_is_output_prefix(lmprep):
    lmprep.write({"job.toml": 'output = "c/p"\n'})
    for flags in "--output-prefix a/p", "--output b/p", "--config job.toml":
        lmprep(f"{TOKENIZE} {flags}")
    assert lmprep.files("a") == lmprep.files("b") == lmprep.files("c") != {}


def example_in(text):
    return shlex.split(text.partition("Example:")[2].replace("\\\n", ""))


@pytest.mark.parametrize("columns", [50, 60, 80, 100])
def test_help_fits_the_width_and_loses_nothing(lmprep, columns):
    wide = {"COLUMNS": "1000"}
    commands = re.findall(
        r"^  ([-\w]+(?: \w+)?)  ", lmprep("--help", env=wide).stdout.split("\n\n")[0], re.MULTILINE
    )
    assert "cluster status" in commands
    for command in ["", *commands]:
        text, whole = (
            lmprep(f"{command} --help", env=env).stdout for env in ({"COLUMNS": str(columns)}, wide)
        )
        assert max(map(len, text.splitlines())) <= columns, command
        assert re.sub(r"[\s\\]", "", text) == re.sub(r"[\s\\]", "", whole)
        assert example_in(text) == example_in(whole)


def test_help_asks_the_terminal_for_its_width(lmprep):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 64, 0, 0))
    with lmprep.start("merge --help", env={"COLUMNS": ""}, stdout=theirs) as process:
        assert process.wait() == 0
    shown = os.read(ours, 1 << 16).decode().replace("\r", "")
    os.close(ours)
    os.close(theirs)
    assert shown == lmprep("merge --help", env={"COLUMNS": "64"}).stdout


@pytest.mark.parametrize(
    ("records", "counts"),
    [
        ('{"text": "a"}\n', "1 document, 1 token"),
        ('{"text": "a"}\n' * 1200, "1,200 documents, 1,200 tokens"),
        ('{"text": ["a", "a"]}\n', "1 document, 2 sentences, 2 tokens"),
    ],
    ids=["one", "many", "sentences"],
)
def test_summaries_count_in_plain_words(lmprep, records, counts):
    lmprep.write({"a.jsonl": records})
    assert f"d/p_text_document: {counts}\n" in lmprep(f"{TOKENIZE} --output d/p").stdout
    assert f"ok, {counts}, digests" in lmprep("verify d").stdout
    assert f"m/p: {counts}\n" in lmprep("merge d/p_text_document --output m/p").stdout
    assert ("sentences" in lmprep("inspect d").stdout) == ("sentences" in counts)
