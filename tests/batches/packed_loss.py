"""packed_loss.py PREFIX: runs examples/finetune.py on small models, and compares a packed batch's loss.

It needs torch, transformers and lmprep, and examples/ on the path.
"""

import math
import sys
from itertools import pairwise
from unittest import mock

import finetune
import lmprep
import torch
import transformers
from transformers import AutoModelForCausalLM, modeling_flash_attention_utils

SIZES = {"vocab_size": 64, "hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2}
HEADS = {"num_attention_heads": 2, "num_key_value_heads": 2}


def loss_of_each_alone(model, dataset):
    """The mean over all trained tokens."""
    total = count = 0
    for number, stored in enumerate(dataset):
        ids = torch.tensor(stored.tolist())
        trained = torch.tensor(dataset.mask(number).tolist()).bool()[1:]
        scores = model(input_ids=ids[None], use_cache=False).logits[0, :-1]
        total += torch.nn.functional.cross_entropy(scores[trained], ids[1:][trained], reduction="sum").item()
        count += trained.sum().item()
    return total / count


def loss_with(model, batch, *keys):
    return model(**{key: torch.from_numpy(batch[key]) for key in keys}, use_cache=False).loss.item()


class StubKernels:
    """FlashAttention's two functions on the CPU, which note that they were called."""

    def __init__(self):
        self.called = set()

    @staticmethod
    def attend(q, k, v):
        heads_first = (part.transpose(-3, -2) for part in (q, k, v))
        return torch.nn.functional.scaled_dot_product_attention(*heads_first, is_causal=True).transpose(
            -3, -2
        )

    def plain(self, q, k, v, **_):
        self.called.add("plain")
        return self.attend(q, k, v)

    def varlen(self, q, k, v, cu_seqlens_q, cu_seqlens_k, max_seqlen_q, max_seqlen_k, **_):
        self.called.add("varlen")
        assert cu_seqlens_q.dtype == torch.int32 and torch.equal(cu_seqlens_q, cu_seqlens_k)
        assert max_seqlen_q == max_seqlen_k == cu_seqlens_q.diff().max()
        return torch.cat([self.attend(q[a:b], k[a:b], v[a:b]) for a, b in pairwise(cu_seqlens_q.tolist())])


def check_flash_attention(model, batch, alone):
    kernels = StubKernels()
    functions = kernels.plain, kernels.varlen, None, None, None
    with mock.patch.object(modeling_flash_attention_utils, "_lazy_imports", return_value=functions):
        model.config._attn_implementation = "flash_attention_2"
        assert math.isclose(finetune.loss_of(model, batch).item(), alone, rel_tol=1e-5)
        assert lmprep.keeps_documents_apart(model)
        assert kernels.called == {"varlen"}

        # With any less, transformers takes the kernel that sees the whole row.
        kernels.called.clear()
        mixed = loss_with(
            model, batch, "input_ids", "labels", "position_ids", "cu_seq_lens_q", "cu_seq_lens_k"
        )
        assert kernels.called == {"plain"} and not math.isclose(mixed, alone, rel_tol=1e-3)


def check_models_that_need_a_row_for_each_document(prefix):
    linear = {
        "linear_num_key_heads": 2,
        "linear_num_value_heads": 2,
        "layer_types": ["linear_attention", "full_attention"],
    }
    configs = [
        transformers.BloomConfig(vocab_size=64, hidden_size=32, n_layer=2, n_head=2),
        transformers.Lfm2Config(**SIZES, **HEADS, full_attn_idxs=[1]),
        transformers.Qwen3_5TextConfig(**SIZES, **HEADS, **linear),
    ]
    (batch,) = lmprep.PackedLoader(prefix, sequence_length=24, batch_size=40, pack=False)
    for config in configs:
        model = AutoModelForCausalLM.from_config(config).train()
        assert not lmprep.keeps_documents_apart(model), config.model_type
        assert model.training
        alone = loss_of_each_alone(model, lmprep.Dataset(prefix))
        assert math.isclose(finetune.loss_of(model, batch).item(), alone, rel_tol=1e-6), config.model_type


def main(prefix):
    torch.manual_seed(1)
    AutoModelForCausalLM.from_config(transformers.LlamaConfig(**SIZES, **HEADS)).save_pretrained("small")
    sys.argv[1:] = [prefix, "--model=small", "--output=tuned", "--sequence-length=48", "--learning-rate=0.01"]
    finetune.main()

    (batch,) = lmprep.PackedLoader(prefix, sequence_length=48, batch_size=16)
    for attention in "sdpa", "eager":
        model = AutoModelForCausalLM.from_pretrained("tuned", attn_implementation=attention)
        alone = loss_of_each_alone(model, lmprep.Dataset(prefix))
        packed = finetune.loss_of(model, batch).item()
        # Without the positions, documents see each other, and the comparison must notice.
        mixed = loss_with(model, batch, "input_ids", "labels")
        print(f"{attention}: alone {alone:.6f}, packed {packed:.6f}, not kept apart {mixed:.6f}")
        assert math.isclose(packed, alone, rel_tol=1e-5)
        assert not math.isclose(mixed, alone, rel_tol=1e-3)
        assert lmprep.keeps_documents_apart(model)
    check_flash_attention(model, batch, alone)
    check_models_that_need_a_row_for_each_document(prefix)


if __name__ == "__main__":
    main(sys.argv[1])
