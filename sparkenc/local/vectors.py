"""Vector outputs without pyspark."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sparkenc.exceptions import InvalidTypeError
from sparkenc.local.categories import is_missing


class SparseVector(NamedTuple):
    """A sparse vector output, with the attributes of `pyspark.ml.linalg.SparseVector`.

    Parameters
    ----------
    size : int
        The length of the vector.
    indices : list of int
        The indices of the nonzero entries, in ascending order.
    values : list of float
        The entries at `indices`.
    """

    size: int
    indices: list[int]
    values: list[float]

    def toArray(self) -> np.ndarray:
        """Return the vector as a dense array.

        Returns
        -------
        numpy.ndarray
            A float array of length `size`.
        """
        dense = np.zeros(self.size)
        dense[self.indices] = self.values
        return dense


@dataclass(frozen=True)
class SparseColumn:
    """A column of indicator vectors: row `i` is `vectors[codes[i]]`, where None is a null."""

    size: int
    vectors: list[SparseVector | None]
    codes: np.ndarray

    def to_objects(self) -> np.ndarray:
        return np.fromiter(self.vectors, object, len(self.vectors))[self.codes]

    def to_arrow(self) -> pa.Array:
        struct = pa.struct({"size": pa.int32(), "indices": pa.list_(pa.int32()), "values": pa.list_(pa.float64())})
        return pa.array(self.vectors, struct).take(self.codes)

    def to_matrix(self) -> np.ndarray:
        matrix = np.zeros((len(self.vectors), self.size))
        for row, vector in zip(matrix, self.vectors, strict=True):
            row[:] = np.nan if vector is None else vector.toArray()
        return matrix[self.codes]


def convert_to_numbers(name: str, value: Any) -> np.ndarray:
    """Return one row's number or vector as a float array."""
    if isinstance(value, SparseVector):
        return value.toArray()
    try:
        if isinstance(value, str):
            raise TypeError
        return np.array(np.nan if is_missing(value) else value, float, ndmin=1)
    except (TypeError, ValueError):
        raise create_not_numeric_error(name, type(value).__name__) from None


def create_not_numeric_error(name: str, type_name: object) -> InvalidTypeError:
    return InvalidTypeError(
        f"The column {name!r} has the type {type_name}, but a feature vector requires numbers, or lists of numbers "
        "of one length. Convert it."
    )
