"""Learning and applying against the real tools, on more than is recorded.

They are installed under build/learning, unless $LMPREP_LEARNING_PYTHON names a Python that has them.
$LMPREP_ORACLE_TEXT may name a larger text, such as WikiText.
"""

import json
import os
import subprocess
import sys
from dataclasses import astuple
from pathlib import Path

import pytest
from learning import cases
from subwords.layouts import read_documents
from subwords.texts import as_jsonl, random_strings
from support import ROOT

pytestmark = pytest.mark.oracles


@pytest.fixture(scope="session")
def oracle():
    """Calls a function of learning/oracle.py."""
    python = Path(os.environ.get("LMPREP_LEARNING_PYTHON", ROOT / "build/learning/bin/python"))
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parent.parent], check=True)
        install = [python, "-m", "pip", "install", "--quiet", "-r", ROOT / "tests/learning/requirements.txt"]
        subprocess.run(install, check=True)

    def call(function, *arguments):
        command = [python, "-m", "learning.oracle", function]
        given = json.dumps(arguments, default=str).encode()
        done = subprocess.run(command, input=given, capture_output=True, cwd=ROOT / "tests")
        assert done.returncode == 0, done.stderr.decode()
        return json.loads(done.stdout)

    return call


def large_text():
    path = os.environ.get("LMPREP_ORACLE_TEXT")
    return Path(path).read_text() if path else cases.WIKI


def test_the_recorded_digests_are_the_tools(oracle):
    assert oracle("record") == json.loads((ROOT / "tests/learning/recorded.json").read_text())


def test_byte_level(lmprep, oracle):
    all_cases = [cases.ByteLevelCase(large_text().splitlines(keepends=True), 32768, ["<|endoftext|>"])]
    for seed in range(60):
        texts = random_strings(20, seed) if seed % 2 else [cases.random_lines(seed, "abcé猫1 ")]
        all_cases.append(
            cases.ByteLevelCase([*texts, "ab"], 256 + 5 * seed, ["ab", "aa"][: seed % 3], seed % 4)
        )
    expected = oracle("each", "learn_byte_level", list(map(astuple, all_cases)))
    for case, theirs in zip(all_cases, expected, strict=True):
        lmprep.write({"in": as_jsonl(case.texts)})
        lmprep(["learn-bpe", "--input", "in", "--output", "out", "--overwrite", *case.flags()])
        assert json.loads(lmprep.files()["tokenizer.json"])["model"] == json.loads(theirs)["model"]


def test_codes_are_learned_and_applied(lmprep, oracle):
    all_cases = [cases.CodesCase(large_text(), 32000)]
    for seed in range(60):
        all_cases.append(cases.CodesCase(cases.random_lines(seed, "abcé猫𝒜@<") + "ab ab\n", 1 + 3 * seed))
    learned = oracle("each", "learn_codes", list(map(astuple, all_cases)))
    texts = [case.text[: 10**6] for case in all_cases]
    forms = [list(cases.other_forms(codes).values())[at % 4] for at, codes in enumerate(learned)]
    applied = oracle("each", "apply_codes", list(zip(forms, texts, strict=True)))
    for at, case in enumerate(all_cases):
        lmprep.write({"in": case.text, "form": forms[at], "text": texts[at]})
        flags = ["--input", "in", "--input-format", "lines", "--output", "codes", "--overwrite"]
        lmprep(["learn-bpe", "--type", "codes", *flags, *case.flags()])
        assert (lmprep.folder / "codes").read_bytes().decode() == learned[at]
        lmprep(f"preprocess --only-source --trainpref text --subword form --dataset-impl raw --destdir o{at}")
        assert lmprep.files(f"o{at}")["train.None-None"].decode() == applied[at]


@pytest.mark.parametrize("like", ["", "roberta.json", "llama3.json"])
def test_transformers_loads_the_folder(lmprep, oracle, like):
    case = cases.ByteLevelCase(cases.MIXED, 1000, ["<|endoftext|>", "<tool>"], like=like)
    texts = [text for text in cases.MIXED if text] + ["a<tool>b"]
    lmprep.write({"in": as_jsonl(texts)})
    lmprep(["learn-bpe", "--input", "in", "--output", "out", *case.flags()])
    loaded = oracle("load_with_transformers", lmprep.folder / "out", texts)
    assert loaded["size"] == 1000
    if not like:
        assert loaded["roles"] == {"eos_token": "<|endoftext|>"}
        assert loaded["decoded"] == texts
    lmprep("tokenize --input in --tokenizer-model out --output-prefix p")
    assert read_documents(lmprep.folder / "p_text_document") == [[ids] for ids in loaded["ids"]]
