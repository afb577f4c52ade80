"""Answers the cases on stdin with megatron-core or TRL. It needs torch, and not lmprep."""

import json
import sys
import tempfile

import numpy as np

from .trainer_cases import digest

ARRAYS = ["tokens", "labels", "loss_mask", "position_ids"]


class Tokenizer:
    """All that Megatron asks of one."""

    vocab_size = None

    def __init__(self, eod, pad):
        self.eod = eod
        self.unique_identifiers = {"eod": eod, "pad": pad}
        if pad is not None:
            self.pad = pad


def megatron_dataset(case, cache):
    from megatron.core.datasets.blended_megatron_dataset_builder import BlendedMegatronDatasetBuilder
    from megatron.core.datasets.gpt_dataset import GPTDataset, GPTDatasetConfig

    flags = case["flags"]
    config = GPTDatasetConfig(
        random_seed=flags["seed"],
        sequence_length=flags["sequence_length"],
        blend=(case["prefixes"], case["weights"]),
        split=flags["split"] or "1",
        path_to_cache=cache,
        tokenizer=Tokenizer(flags["eod"], flags["pad"]),
        mid_level_dataset_surplus=flags["mid_level_dataset_surplus"],
        reset_position_ids=flags["reset_position_ids"],
        reset_attention_mask=flags["cu_seqlens"],
        create_attention_mask=flags["cu_seqlens"],
        eod_mask_loss=flags["eod_mask_loss"],
    )
    part = ["train", "valid", "test"].index(flags["part"])
    # Only the one part is built: Megatron never ends if another has no tokens.
    only = [share if number == part else None for number, share in enumerate(config.split_matrix)]
    config.__class__ = type("OnePart", (GPTDatasetConfig,), {"split_matrix": only})
    sizes = [flags["num_samples"]] * 3
    return BlendedMegatronDatasetBuilder(GPTDataset, sizes, lambda: True, config).build()[part]


def document_bounds(items):
    """cu_seqlens by Megatron's attention masks: a document begins with a token that sees only itself."""
    seen = np.concatenate([(~item["attention_mask"][0].numpy()).sum(axis=1) for item in items])
    return np.append(np.flatnonzero(seen == 1), len(seen)).astype(np.int32)


def ask_megatron(case):
    from megatron.training.datasets.data_samplers import MegatronPretrainingSampler

    flags = case["flags"]
    with tempfile.TemporaryDirectory() as cache:
        try:
            dataset = megatron_dataset(case, cache)
            items = [dataset[number] for number in range(len(dataset))]
            assert items
        except (AssertionError, IndexError):
            return "refused"

    def bounds(some):
        return {"cu_seqlens": document_bounds(some)} if flags["cu_seqlens"] else {}

    def sample(item):
        source = {"dataset_id": int(item["dataset_id"])} if "dataset_id" in item else {}
        return {key: item[key].numpy() for key in ARRAYS} | source | bounds([item])

    def batch(numbers):
        rows = [items[number] for number in numbers]
        return {key: np.stack([row[key].numpy() for row in rows]) for key in ARRAYS} | bounds(rows)

    sampler = MegatronPretrainingSampler(
        len(items), 0, flags["batch_size"], flags["rank"], flags["world_size"]
    )
    return f"{digest(map(sample, items))} {digest(map(batch, sampler))}"


def ask_trl(case):
    """Its rows in their order, as its collator gives each, less those without a trained label."""
    import datasets
    from trl.data_utils import pack_dataset
    from trl.trainer.sft_trainer import DataCollatorForLanguageModeling

    datasets.disable_progress_bars()
    length = case["flags"]["sequence_length"]
    labels = [
        [token if trained else -100 for token, trained in zip(ids, mask, strict=True)]
        for ids, mask in zip(case["documents"], case["masks"], strict=True)
    ]
    table = datasets.Dataset.from_dict({"input_ids": case["documents"], "labels": labels})
    strategy = {"truncate": "bfd", "split": "bfd_split"}[case["flags"]["overlong"]]
    collate = DataCollatorForLanguageModeling(pad_token_id=0, pad_to_multiple_of=length)

    def padded(row):
        made = collate([row])
        bounds = np.unique(made["cu_seq_lens_q"].numpy())  # without the empty sequences that TRL appends
        longest = np.int32(made["max_length_q"])
        arrays = {key: made[key].numpy() for key in ("input_ids", "labels", "position_ids")}
        arrays |= dict.fromkeys(("cu_seqlens", "cu_seq_lens_q", "cu_seq_lens_k"), bounds)
        return arrays | dict.fromkeys(("max_length_q", "max_length_k"), longest)

    rows = map(padded, pack_dataset(table, length, strategy, map_kwargs={"batch_size": None}))
    trained = [row for row in rows if (row["labels"] != -100).any()]
    return digest(trained) if trained else "refused"


if __name__ == "__main__":
    ask = {"megatron": ask_megatron, "trl": ask_trl}[sys.argv[1]]
    print(json.dumps([ask(case) for case in json.load(sys.stdin)]))
