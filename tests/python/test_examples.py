"""The training loops in examples/, and the loaders inside torch."""

import random
import re
import signal
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import lmprep
import pytest
from support import ROOT, SAMPLES

pytestmark = pytest.mark.torch


@pytest.fixture
def start(torch_python, torch_environment):
    @contextmanager
    def started(*words, **variables):
        command = [torch_python, *words]
        with subprocess.Popen(
            command, env=torch_environment | variables, stdout=subprocess.PIPE, text=True
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    return started


def output_of(process):
    text = process.stdout.read()
    assert process.wait() == 0
    return text


def test_pretraining_on_two_ranks_is_killed_and_resumes_to_the_same_batches(start):
    model = ROOT / "tests/subwords/models/gpt2.json"
    flags = {"input_format": "lines", "append_eod": True, "tokenizer_model": model}
    lmprep.tokenize(input=SAMPLES / "wiki.train.tokens", output_prefix="data/wiki", **flags)
    symbols = max(int(ids.max()) for ids in lmprep.Dataset("data/wiki_text_document") if len(ids)) + 1

    def train(name, folder, kill_after=None):
        """The lines of each rank."""
        words = [ROOT / "examples/pretrain.py", "data/wiki", f"--vocab-size={symbols}", f"--folder={folder}"]
        words += [
            "--sequence-length=32",
            "--num-samples=1200",
            f"--init-method=file://{Path.cwd()}/{name}.store",
        ]
        with ExitStack() as stack:
            ranks = [stack.enter_context(start(*words, RANK=str(rank), WORLD_SIZE="2")) for rank in range(2)]
            if kill_after is None:
                return [output_of(process).splitlines() for process in ranks]
            assert any(f" step {kill_after} " in line for line in ranks[0].stdout)
            for process in ranks:
                process.kill()
            assert ranks[0].wait() == -signal.SIGKILL

    whole = train("whole", "whole")
    train("killed", "broken", kill_after=25)
    for rank, rest in enumerate(train("resumed", "broken")):
        assert 0 < len(rest) <= len(whole[rank]) - 20
        assert rest == whole[rank][-len(rest) :]  # with the checksum of each batch, and its loss
    batches = [{line.split()[5] for line in lines} for lines in whole]
    assert not batches[0] & batches[1]
    assert float(whole[0][-1].split()[-1]) < 0.75 * float(whole[0][0].split()[-1])


def test_fine_tuning_learns_and_a_packed_batch_has_the_loss_of_its_documents(start):
    rng = random.Random(1)
    with lmprep.Writer("pairs", layout="megatron") as writer:
        for _ in range(40):
            prompt = rng.choices(range(10, 64), k=rng.randrange(1, 12))
            completion = list(range(1, rng.randrange(3, 10)))
            writer.add(prompt + completion, [0] * len(prompt) + [1] * len(completion))
    with start(ROOT / "tests/batches/packed_loss.py", "pairs") as process:
        losses = [float(loss) for loss in re.findall(r"epoch \d: loss (\S+)", output_of(process))]
    assert len(losses) == 3 and losses[-1] < 0.5 * losses[0]


def test_a_dataloaders_workers_give_each_batch_once(start):
    lmprep.preprocess(trainpref=SAMPLES / "wiki.train.tokens", destdir="data", only_source=True)
    with start(ROOT / "tests/in_dataloader.py", "data") as process:
        output_of(process)


def test_the_example_for_fairseqs_batches_learns(start):
    with start(ROOT / "examples/train.py", SAMPLES / "wiki.train.tokens", "data") as process:
        losses = [float(loss) for loss in re.findall(r"loss (\S+)", output_of(process))]
    assert losses == sorted(losses, reverse=True)
    assert losses[-1] < 0.75 * losses[0]
