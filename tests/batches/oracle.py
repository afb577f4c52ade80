"""The real fairseq's batches, for the cases on standard input. Needs fairseq's Python."""

import json
import logging
import sys
import types

import numpy as np
from fairseq import utils
from fairseq.tasks.language_modeling import LanguageModelingConfig, LanguageModelingTask
from fairseq.tasks.translation import TranslationConfig, TranslationTask
from summary import summarize

np.compat = types.SimpleNamespace(long=int)  # fairseq's mode `eos` needs what NumPy 2 removed


def make_task(name, flags):
    """Also returns the longest sample that the task's model takes."""
    configuration, task = {
        "LanguageModelLoader": (LanguageModelingConfig, LanguageModelingTask),
        "TranslationLoader": (TranslationConfig, TranslationTask),
    }[name]
    settings = configuration(**{key: flags[key] for key in flags.keys() & configuration.__dataclass_fields__})
    settings.dataset_impl = None
    settings.use_plasma_view = False
    settings.train_subset = "train"
    settings.required_seq_len_multiple = 1
    made = task.setup_task(settings)
    return made, made.max_positions() or flags["tokens_per_sample"]


def open_epoch(name, flags, epoch):
    """As fairseq-train does it. Returns the batches, and how many samples were skipped."""
    task, longest = make_task(name, flags)
    task.load_dataset(flags["split"], epoch=epoch, combine=flags["split"] == "train")
    dataset = task.dataset(flags["split"])
    iterator = task.get_batch_iterator(
        dataset,
        max_tokens=flags["max_tokens"],
        max_sentences=flags["max_sentences"],
        max_positions=utils.resolve_max_positions(longest, flags["max_tokens"]),
        ignore_invalid_inputs=True,
        required_batch_size_multiple=flags["required_batch_size_multiple"],
        seed=flags["seed"],
        num_shards=flags["world_size"],
        shard_id=flags["rank"],
        epoch=epoch,
    )
    skipped = len(dataset) - sum(map(len, iterator.frozen_batches))
    return iterator.next_epoch_itr(shuffle=flags["shuffle"]), skipped


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    for case in json.load(sys.stdin):
        epochs = [summarize(*open_epoch(case["loader"], case["flags"], n)) for n in case["epochs"]]
        print(json.dumps(epochs))
