"""The examples of the README and of the reference, on small inputs with the names that they use."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from pages import Page
from support import ROOT, SAMPLES, read_ids, read_words, write_files

LINES = (SAMPLES / "wiki.train.tokens").read_text().splitlines()


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert found
    return found


def run(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


def test_the_readme(build, tmp_path):
    Page(ROOT / "README.md", tmp_path).paste(build)
    assert read_words(Path("build/data-bin")) == [" ".join(line.split()) for line in LINES]

    (example,) = blocks("README.md", "python")
    tokens = [int(line.split()[-1]) for line in run(sys.executable, "-c", example).splitlines()]
    assert sum(tokens) == sum(map(len, read_ids("build/data-bin/train")))


def test_the_first_python_example():
    Path("wiki.train.tokens").write_text("one two\nthree\n")
    assert run(sys.executable, "-c", blocks("docs/reference/python.md", "python")[0]) == "5 2 one two\n"


def test_the_loaders_first_examples(tool):
    write_files(Path(), {"in": "\n".join(LINES)})
    for name in "web", "code", "math", "chats":
        model = ROOT / "tests/subwords/models/gpt2.json"
        tool(
            f"tokenize --input in --input-format lines --tokenizer-model {model} --output-prefix data/{name}"
        )
    pretraining, schedule, fine_tuning, *others = blocks("docs/reference/loaders.md", "python")
    shorter = pretraining.replace("1_000_000", "100")
    assert run(sys.executable, "-c", f"import lmprep\n{shorter}print(tokens.shape)") == "(8, 2048)\n"
    (tracing,) = (block for block in others if "trace" in block)
    saving = f"import lmprep\n{shorter}checkpoint = {{'loader': loader.state_dict()}}\n"
    saving = saving.replace('0.7, "data/code": 0.3', '0.8, "data/code": 0.2').replace(
        'split="969,30,1", ', ""
    )
    longer = schedule.replace("1_000_000", "100").replace("900_000", "100")
    assert run(sys.executable, "-c", saving + longer + tracing).count(" None ") > 0
    assert run(sys.executable, "-c", f"import lmprep\n{fine_tuning}print(ids.shape)").endswith("(4, 2048)\n")


@pytest.mark.packaging
def test_the_demo_in_a_fresh_clone():
    run("git", "clone", "--quiet", ROOT, "clone")
    demo = blocks("README.md", "sh")[0].splitlines()[0]
    run("bash", "-ec", demo, cwd="clone")
    assert read_words(Path("clone/build/demo")) == [" ".join(line.split()) for line in LINES]
