"""packed_loss.py PREFIX: runs examples/finetune.py on a small model, and compares a packed batch's loss.

It needs torch, transformers and lmprep, and examples/ on the path.
"""

import math
import sys

import finetune
import lmprep
import torch
from transformers import AutoModelForCausalLM, LlamaConfig


def loss_of_each_alone(model, dataset):
    """The mean over all trained tokens."""
    total = count = 0
    for number, stored in enumerate(dataset):
        ids = torch.tensor(stored.tolist())
        trained = torch.tensor(dataset.mask(number).tolist()).bool()[1:]
        scores = model(input_ids=ids[None]).logits[0, :-1]
        total += torch.nn.functional.cross_entropy(scores[trained], ids[1:][trained], reduction="sum").item()
        count += trained.sum().item()
    return total / count


def main(prefix):
    torch.manual_seed(1)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    AutoModelForCausalLM.from_config(LlamaConfig(vocab_size=64, **sizes)).save_pretrained("small")
    sys.argv[1:] = [prefix, "--model=small", "--output=tuned", "--sequence-length=48", "--learning-rate=0.01"]
    finetune.main()

    (batch,) = lmprep.PackedLoader(prefix, sequence_length=48, batch_size=16)
    for attention in "sdpa", "eager":
        model = AutoModelForCausalLM.from_pretrained("tuned", attn_implementation=attention)
        alone = loss_of_each_alone(model, lmprep.Dataset(prefix))
        packed = finetune.loss_of(model, batch).item()
        # Without the positions, documents see each other, and the comparison must notice.
        mixed = model(**{key: torch.from_numpy(batch[key]) for key in ("input_ids", "labels")}).loss.item()
        print(f"{attention}: alone {alone:.6f}, packed {packed:.6f}, not kept apart {mixed:.6f}")
        assert math.isclose(packed, alone, rel_tol=1e-5)
        assert not math.isclose(mixed, alone, rel_tol=1e-3)


if __name__ == "__main__":
    main(sys.argv[1])
