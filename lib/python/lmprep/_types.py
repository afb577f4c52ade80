"""Aliases for annotations. They name NumPy without importing it, so that the command starts quickly."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Path: TypeAlias = str | os.PathLike[str]
Ids: TypeAlias = Iterable[SupportsIndex]
StoredArray: TypeAlias = "NDArray[np.integer[Any]]"
Float32Array: TypeAlias = "NDArray[np.float32]"
Int32Array: TypeAlias = "NDArray[np.int32]"
Int64Array: TypeAlias = "NDArray[np.int64]"
