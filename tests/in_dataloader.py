"""in_dataloader.py DATA: checks the loaders inside torch's DataLoader. Needs torch and lmprep."""

import sys
from itertools import islice

import lmprep
import torch
from torch.utils.data import DataLoader, IterableDataset


class Stream(IterableDataset):
    def __init__(self, loader):
        self.loader = loader

    def __iter__(self):
        yield from self.loader.epoch(2)


def targets(batches):
    return [batch["target"].tolist() if batch else None for batch in batches]


def check_sample_loader(make_loader, key, method):
    def ids(batches):
        return [batch[key].tolist() for batch in batches]

    workers = {"batch_size": None, "num_workers": 2, "multiprocessing_context": method}
    expected = ids(make_loader())
    loader = make_loader()
    batches = DataLoader(loader, **workers)
    assert len(batches) == len(expected) > 5
    assert ids(batches) == expected
    try:
        loader.state_dict()
    except lmprep.UsageError as error:
        assert "were not counted" in str(error)
    else:
        raise AssertionError("a state that misses the workers' batches was given out")

    first = ids(islice(loader.track(batches), 3))
    resumed = make_loader()
    resumed.load_state_dict(loader.state_dict())
    assert first + ids(DataLoader(resumed, **workers)) == expected
    assert first + ids(resumed.track(DataLoader(resumed, batch_size=None))) == expected
    assert ids([resumed[0]]) == expected[:1]
    assert resumed.state_dict()["consumed_samples"] > loader.state_dict()["consumed_samples"]


def main(data):
    def make_loader():
        return lmprep.LanguageModelLoader(data, tokens_per_sample=8, max_tokens=24, rank=1, world_size=2)

    expected = targets(make_loader().epoch(2))
    assert len(expected) > 5
    target = make_loader().epoch(2)[0]["target"]
    assert torch.from_numpy(target).data_ptr() == target.ctypes.data

    for method in "fork", "spawn":
        workers = {"batch_size": None, "num_workers": 2, "multiprocessing_context": method}
        loader = make_loader()
        assert targets(DataLoader(Stream(loader), **workers)) == expected

        epoch = loader.epoch(2)
        first = targets(islice(epoch.track(DataLoader(epoch, **workers)), 3))
        resumed = make_loader()
        resumed.load_state_dict(loader.state_dict())
        assert first + targets(DataLoader(resumed.epoch(2), **workers)) == expected

    flags = {"sequence_length": 8, "batch_size": 2, "rank": 1, "world_size": 2}
    check_sample_loader(lambda: lmprep.TokenLoader(f"{data}/train", **flags), "tokens", "fork")
    check_sample_loader(
        lambda: lmprep.PackedLoader(f"{data}/train", overlong="split", **flags), "input_ids", "spawn"
    )

    with lmprep.Writer(f"{data}/tensors") as writer:
        writer.extend(torch.arange(6).reshape(2, 3).T)
    assert [ids.tolist() for ids in lmprep.Dataset(f"{data}/tensors")] == [[0, 3], [1, 4], [2, 5]]


if __name__ == "__main__":
    main(sys.argv[1])
