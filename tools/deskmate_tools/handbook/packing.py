"""Holds unit vectors as 16-bit integers. That halves the index, and NumPy multiplies them far faster than float16."""

import numpy as np
from numpy.typing import NDArray

from deskmate_tools.embedding import Vectors
from deskmate_tools.handbook.tuning import tuning

Packed = NDArray[np.int16]
Searchable = NDArray[np.int16 | np.float32]

_ONE = 32_000
"""Short of the type's limit, because rounding can leave a component just above 1."""


def pack(vectors: Vectors | Packed) -> Packed:
    return np.asarray(vectors if vectors.dtype == np.int16 else np.rint(vectors * _ONE), dtype=np.int16)


def widened_if_small(packed: Packed, index_bytes: int) -> Searchable:
    """The same numbers as floats, which multiply faster, where the memory does not matter."""
    return packed.astype(np.float32) if index_bytes <= tuning.small_index_bytes else packed


def cosines(packed: Searchable, vector: Vectors) -> Vectors:
    """On one thread. The @ operator would wait for a second core, which a busy machine does not have free."""
    if packed.dtype == np.float32:
        return np.asarray(np.vecdot(packed, vector / _ONE), dtype=np.float32)
    # This does not first copy the whole matrix to floats.
    return np.asarray(np.einsum("ij,j->i", packed, vector / _ONE), dtype=np.float32)
