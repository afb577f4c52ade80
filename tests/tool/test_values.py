"""A flag's value reaches the job as it was typed, whatever it would mean to the parser or to a shell."""

import json
import os
import subprocess

import pytest
from subwords.layouts import read_texts
from subwords.texts import as_jsonl

TOKENS = ["[UNK]", "[a,b]", "[]", "[[x]]", "{}", "%%", "a, b", "$x 'y'"]
LEARN = ["learn-bpe", "--input", "in", "--merges", "1", "--output", "tok"]


@pytest.fixture(autouse=True)
def corpus(lmprep):
    lmprep.write({"in": as_jsonl(["one two"])})


def learned(lmprep):
    return [token["content"] for token in json.loads(lmprep.files("tok")["tokenizer.json"])["added_tokens"]]


@pytest.mark.parametrize("before", [[], ["cluster", "--shards", "2", "--local"]])
@pytest.mark.parametrize(
    "flags", [["--special-tokens", *TOKENS], [f"--special-tokens={token}" for token in TOKENS]]
)
def test_on_the_command_line(lmprep, before, flags):
    lmprep([*before, *LEARN, *flags])
    assert learned(lmprep) == TOKENS


def test_in_a_config_file(lmprep):
    lmprep.write({"[c]": f"special-tokens = {json.dumps(TOKENS)}"})
    lmprep([*LEARN, "--config", "[c]"])
    assert learned(lmprep) == TOKENS


def test_a_name_that_a_comma_would_divide_is_refused(lmprep):
    lmprep.write({"a": "x\n", "b": "y\n", "a,b": "z\n", "c": 'validpref = ["a,b"]'})
    lmprep.fails("preprocess --only-source --trainpref a --config c", "c:1", "commas", status=2)


def test_in_the_scripts_that_cluster_submits(lmprep):
    sbatch = '#!/bin/sh\ncat >"script$(ls | grep -c ^script)"; echo 1'
    for name, body in {"sbatch": sbatch, "squeue": "#!/bin/sh"}.items():
        lmprep.write({f"bin/{name}": body})
        (lmprep.folder / "bin" / name).chmod(0o755)
    path = f"{lmprep.folder}/bin:{os.environ['PATH']}"
    lmprep(["cluster", "--shards", "1", *LEARN, "--special-tokens", *TOKENS], env={"PATH": path})
    for script in sorted(lmprep.folder.glob("script*")):
        subprocess.run(["bash", script], check=True, capture_output=True)
    assert learned(lmprep) == TOKENS


def test_keys_single_values_and_positional_arguments(lmprep):
    lmprep([*LEARN, "--special-tokens", "[EOS]", "[SEP]"])
    lmprep.write({"keyed": '{"[text]": "o", "text": "not this"}\n'})
    flags = "--tokenizer-model tok --json-keys [text] --append-eod --eod-token [SEP] --output-prefix [out]/p"
    lmprep(f"tokenize --input keyed {flags}")
    (ids,) = read_texts(lmprep.folder / "[out]/p_[text]_document")
    assert ids[1:] == [1]
    lmprep("merge [out]/p_[text]_document --output [all]")
    lmprep("merge [all] --output again")
    assert read_texts(lmprep.folder / "again") == [ids]
    lmprep.fails("tokenize [extra]", "'[extra]'", status=2)
