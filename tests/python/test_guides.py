"""The guides, pasted from top to bottom. tests/tool/test_slurm.py adds their blocks for Slurm."""

import json
import re

import pytest
from pages import guide, write_small_model
from support import ROOT, SAMPLES, Tool, read_words

pytestmark = pytest.mark.usefixtures("arrow_module")
GUIDES = sorted(path.stem for path in ROOT.glob("docs/guides/*.md") if "needs: torch" in path.read_text())


def lines_of(name):
    return [" ".join(line.split()) for line in (SAMPLES / name).read_text().splitlines()]


def decoded(build, folder, prefix):
    printed = Tool(build / "bin/lmprep", folder)(f"decode {prefix}").stdout
    return [json.loads(line)["text"] for line in printed.splitlines()]


def test_wikitext(build, tmp_path):
    page, work = guide("wikitext", tmp_path)
    page.check_output(page.paste(build))
    Tool(build / "bin/lmprep", work)([])  # the last lmprep.toml, without srun
    for name in "sample", "wikitext-103":
        assert read_words(work / "data-bin" / name) == lines_of("wiki.train.tokens")


def test_translation(build, tmp_path):
    page, work = guide("translation", tmp_path)
    page.check_output(page.paste(build))
    no_translation, copy = 18, 25
    for side in "de", "en":
        for split, dropped in [("train", [no_translation, copy]), ("valid", []), ("test", [])]:
            stored = read_words(work / "clean-bin", f"{split}.de-en.{side}", f"dict.{side}.txt")
            lines = lines_of(f"translation/{split}.{side}")
            kept = [line for number, line in enumerate(lines) if number not in dropped]
            assert [line.replace("@@ ", "") for line in stored] == kept


def test_pretraining(build, tmp_path):
    import pyarrow.parquet

    page, work = guide("pretraining", tmp_path)
    page.check_output(page.paste(build))
    texts = pyarrow.parquet.read_table(SAMPLES / "web")["text"].to_pylist()
    german, low_score, junk, quiz, copies = [24], [7, 22], [2, 12], [10], [14, 17]
    dropped = german + low_score + junk + quiz + copies
    kept = [text for number, text in enumerate(texts) if number not in dropped]
    held_out = decoded(build, work, "data/clean_valid")
    assert decoded(build, work, "data/clean") == [text for text in kept if text not in held_out]
    assert held_out and set(held_out) < set(kept)


def test_tracing(build, tmp_path):
    page, work = guide("tracing", tmp_path)
    page.check_output(page.paste(build))
    kites, _bees, wells = [json.loads(line)["text"] for line in lines_of("later.jsonl")]
    assert decoded(build, work, "data/more") == [kites, wells]


def test_chats_with_a_small_tokenizer(build, tmp_path):
    """The page shows the real model's output, which the next test compares."""
    page, work = guide("chats", tmp_path)
    write_small_model(work / "model")
    page.paste(build)
    chats = [json.loads(line)["messages"] for line in (SAMPLES / "chats.jsonl").read_text().splitlines()]
    answers = [[f"{m['content']}<|im_end|>" for m in chat if m["role"] == "assistant"] for chat in chats]
    for prefix in "data/sft_messages_document", "data/smoltalk_messages_document":
        assert [re.findall("⟦(.*?)⟧", text) for text in decoded(build, work, prefix)] == answers


@pytest.mark.torch
@pytest.mark.parametrize("name", GUIDES)
def test_with_training(build, tmp_path, torch_python, torch_environment, name):
    page, _ = guide(name, tmp_path)
    results = page.paste(build, ["torch", "model"], torch_environment, torch_python)
    page.check_output(results)
    (training,) = [printed for step, printed in results if step["needs"] == "torch"]
    losses = [float(loss) for loss in re.findall(r"loss (\d+\.\d+)", training)]
    assert losses[-1] < losses[0]
