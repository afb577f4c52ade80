"""Megatron's format, read and written without lmprep's help."""

import struct
from array import array
from itertools import accumulate, pairwise
from pathlib import Path

Document = list[list[int]]


def read_documents(prefix: Path) -> list[Document]:
    index = Path(f"{prefix}.idx").read_bytes()
    code, sequences, bounds = struct.unpack_from("<BQQ", index, 17)
    ids = array({8: "H", 4: "i"}[code], Path(f"{prefix}.bin").read_bytes())
    sizes = struct.unpack_from(f"<{sequences}i", index, 34)
    starts = [at // ids.itemsize for at in struct.unpack_from(f"<{sequences}q", index, 34 + 4 * sequences)]
    listed = [ids[start : start + size].tolist() for start, size in zip(starts, sizes, strict=True)]
    return [listed[a:b] for a, b in pairwise(struct.unpack_from(f"<{bounds}q", index, 34 + 12 * sequences))]


def megatron_files(stem: str, documents: list[Document], wide: bool = False) -> dict[str, bytes]:
    sizes = [len(ids) for document in documents for ids in document]
    data = array("i" if wide else "H", [i for document in documents for ids in document for i in ids])
    offsets = [data.itemsize * start for start in accumulate(sizes, initial=0)][:-1]
    bounds = list(accumulate(map(len, documents), initial=0))
    header = b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, 4 if wide else 8, len(sizes), len(bounds))
    arrays = array("i", sizes).tobytes() + array("q", offsets + bounds).tobytes()
    return {f"{stem}.bin": data.tobytes(), f"{stem}.idx": header + arrays}


def read_texts(prefix: Path) -> list[list[int]]:
    """The ids of documents that have one text each."""
    return [document[0] if document else [] for document in read_documents(prefix)]
