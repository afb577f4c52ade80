"""Pasting a page of the manual into a shell, as its reader does.

Each `bash` block is run. A `text` block right after it shows its output. A line `<!-- needs: WHAT -->` before
it says that it runs only where WHAT is at hand.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path

from support import ROOT, SAMPLES, write_files

STEP = re.compile(
    r"(?:<!-- needs: (?P<needs>\w+) -->\n)?```bash\n(?P<commands>.*?)```\n"
    r"(?:\n```text\n(?P<output>.*?)```\n)?",
    re.DOTALL,
)
NEEDS = {None, "download", "model", "slurm", "torch"}
END_OF_STEP = "\x1e"
# A build folder has the module, but not the command that pip makes of it.
PRELUDE = 'set -e -o pipefail; exec 2>&1; lmprep-chats() { python3 -m lmprep.chats "$@"; }\n'
CHATML = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"


@dataclass
class Page:
    path: Path
    folder: Path  # stands for the root of the checkout

    def paste(self, build, at_hand=(), env=None, python=sys.executable):
        """Returns each step that was run, with what it printed."""
        steps = list(STEP.finditer(self.path.read_text()))
        assert {step["needs"] for step in steps} <= NEEDS
        steps = [step for step in steps if step["needs"] in [None, *at_hand]]
        for name in "data-samples", "examples":
            shutil.copytree(ROOT / name, self.folder / name)
        env = os.environ | {"PYTHONPATH": str(build / "python")} | (env or {})
        env["PATH"] = os.pathsep.join([str(build / "bin"), str(Path(python).parent), env["PATH"]])
        script = PRELUDE + "".join(f"{step['commands']}printf {END_OF_STEP}\n" for step in steps)
        done = subprocess.run(
            ["bash", "-c", script], cwd=self.folder, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout.split(END_OF_STEP)[-1]
        return list(zip(steps, done.stdout.split(END_OF_STEP)[:-1], strict=True))

    def check_output(self, results):
        """With LMPREP_REWRITE_OUTPUT set, the page takes the output that differs."""
        shown = [(step, printed) for step, printed in results if step["output"] is not None]
        assert shown
        text = self.path.read_text()
        for step, printed in reversed(shown):
            if lasting(printed) != lasting(step["output"]) and os.environ.get("LMPREP_REWRITE_OUTPUT"):
                text = text[: step.start("output")] + printed + text[step.end("output") :]
                self.path.write_text(text)
            else:
                assert lasting(printed) == lasting(step["output"]), "see docs/contributing.md#the-manual"


def lasting(output):
    """Without what depends on the machine: speeds, and the digits of a loss."""
    output = re.sub(r" in [\d.]+ m?s\b.*", " in TIME", output)
    return re.sub(r"loss \d+\.\d+", "loss NUMBER", output)


def guide(name, folder):
    """The page and its working folder, in which the samples stand for what it downloads."""
    work = folder / "build/guides" / name
    work.mkdir(parents=True)
    if name in DOWNLOADS:
        DOWNLOADS[name](work)
    return Page(ROOT / f"docs/guides/{name}.md", folder), work


def write_parquet(path, rows):
    import pyarrow
    import pyarrow.parquet

    path.parent.mkdir(parents=True, exist_ok=True)
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)


def publish_wikitext(folder):
    for split, name in [("train", "train"), ("valid", "validation"), ("test", "test")]:
        lines = (SAMPLES / f"wiki.{split}.tokens").read_text().splitlines(keepends=True)
        rows = [{"text": line if line.strip() else ""} for line in lines]
        write_parquet(folder / f"wikitext-103-v1/{name}-00000-of-00001.parquet", rows)


def publish_news(folder):
    with tarfile.open(folder / "training-parallel-nc-v12.tgz", "w:gz") as archive:
        for side in "de", "en":
            archive.add(SAMPLES / f"translation/train.{side}", f"training/news-commentary-v12.de-en.{side}")


def publish_chats(folder):
    rows = [json.loads(line) for line in (SAMPLES / "chats.jsonl").read_text().splitlines()]
    write_parquet(folder / "smoltalk/data/train-00000-of-00001.parquet", rows)


def write_small_model(folder):
    """A tokenizer and a template of the kind that the chats' guide downloads."""
    settings = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "chat_template": CHATML,
        "eos_token": "<|im_end|>",
        "additional_special_tokens": ["<|im_start|>"],
    }
    tokenizer = (ROOT / "tests/subwords/models/gpt2.json").read_bytes()
    write_files(folder, {"tokenizer.json": tokenizer, "tokenizer_config.json": json.dumps(settings)})


DOWNLOADS = {"wikitext": publish_wikitext, "translation": publish_news, "chats": publish_chats}
