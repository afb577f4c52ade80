"""Pretrains a small language model on several ranks, and resumes from its checkpoint if there is one.

lmprep tokenize --input corpus.jsonl --tokenizer-model gpt2/ --append-eod --output-prefix data/web
torchrun --nproc-per-node 2 pretrain.py data/web --vocab-size 50257 --folder run
"""

import argparse
import os
import zlib
from pathlib import Path

import lmprep
import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel


class Model(torch.nn.Module):
    def __init__(self, vocab_size: int, sequence_length: int, width: int = 32) -> None:
        super().__init__()
        self.tokens = torch.nn.Embedding(vocab_size, width)
        self.positions = torch.nn.Embedding(sequence_length, width)
        self.layer = torch.nn.TransformerEncoderLayer(width, 2, 2 * width, dropout=0, batch_first=True)
        self.predict = torch.nn.Linear(width, vocab_size)

    def forward(self, tokens: torch.Tensor, position_ids: torch.Tensor) -> torch.Tensor:
        causal = torch.nn.Transformer.generate_square_subsequent_mask(tokens.shape[1])
        hidden = self.tokens(tokens) + self.positions(position_ids)
        return self.predict(self.layer(hidden, causal, is_causal=True))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("prefix")
    parser.add_argument("--vocab-size", type=int, required=True)
    parser.add_argument("--folder", type=Path, required=True, help="for the checkpoint and the index")
    parser.add_argument("--sequence-length", type=int, default=64)
    parser.add_argument("--batch-size", type=int, default=4)
    parser.add_argument("--num-samples", type=int, default=10_000)
    parser.add_argument("--save-every", type=int, default=10)
    parser.add_argument("--init-method", default="env://")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    rank, world_size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    dist.init_process_group("gloo", options.init_method, rank=rank, world_size=world_size)
    loader = lmprep.TokenLoader(
        options.prefix,
        sequence_length=options.sequence_length,
        batch_size=options.batch_size,
        num_samples=options.num_samples,
        eod_mask_loss=True,
        rank=rank,
        world_size=world_size,
        cache=options.folder / "index",
    )

    torch.manual_seed(1)
    model = DistributedDataParallel(Model(options.vocab_size, options.sequence_length))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    parts = {"model": model.module, "optimizer": optimizer, "loader": loader}
    checkpoint = options.folder / "checkpoint.pt"
    steps_done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        steps_done = saved["step"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])

    for step, arrays in enumerate(loader, steps_done + 1):
        batch = {key: torch.from_numpy(array) for key, array in arrays.items()}
        scores = model(batch["tokens"], batch["position_ids"]).transpose(1, 2)
        losses = torch.nn.functional.cross_entropy(scores, batch["labels"], reduction="none")
        loss = (losses * batch["loss_mask"]).sum() / batch["loss_mask"].sum().clamp(min=1)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        checksum = zlib.crc32(arrays["tokens"])
        # With its newline in the same write, so that the lines of two ranks never run together.
        print(f"rank {rank} step {step} batch {checksum:08x} loss {loss:.4f}\n", end="", flush=True)

        if rank == 0 and step % options.save_every == 0:
            # The loader's state is the same on every rank. The rename keeps a kill from leaving half a file.
            unfinished = checkpoint.with_suffix(".tmp")
            torch.save({"step": step} | {name: part.state_dict() for name, part in parts.items()}, unfinished)
            unfinished.replace(checkpoint)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
