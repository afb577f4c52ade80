"""An epoch in few bytes, the same for tensors and arrays."""

import hashlib

import numpy as np


def describe(value):
    """Keys in their order, and the type, shape and content of each array."""
    if isinstance(value, dict):
        return [(key, describe(item)) for key, item in value.items()]
    if value is None or isinstance(value, int):
        return value
    array = np.asarray(value)
    return str(array.dtype), array.shape, hashlib.sha256(array.tobytes()).hexdigest()


def summarize(batches, skipped):
    """The digest decides. The rest shows where a difference begins."""
    digest, ids = hashlib.sha256(), []
    for batch in batches:
        digest.update(repr(describe(batch)).encode())
        ids.append(batch["id"].tolist() if batch else [])
    first_ids = ids[0][:6] if ids else []
    return {
        "batches": len(ids),
        "skipped": skipped,
        "first_ids": first_ids,
        "digest": digest.hexdigest()[:16],
    }
