import operator
from typing import SupportsIndex


def position_of(index: SupportsIndex, size: int) -> int:
    """Counts a negative index from the end, as a list does."""
    number = operator.index(index)
    if not -size <= number < size:
        raise IndexError(f"the index {number} is out of range for {size} items")
    return number % size
