"""Arrow columns as integer codes and distinct categories, so that Python converts each category only once."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sparkenc.exceptions import InvalidTypeError
from sparkenc.local.categories import CategoryParser
from sparkenc.local.frames import is_list


class Factorization(NamedTuple):
    """Row `i` has the category `categories[codes[i]]`. Every category occurs, and one can be listed twice."""

    codes: np.ndarray
    categories: list[Any]


def factorize_column(name: str, array: pa.Array, parser: CategoryParser) -> Factorization:
    """Factorize the scalar column `name`."""
    if array.null_count == len(array):
        return Factorization(np.zeros(len(array), np.intp), [None] if len(array) else [])
    if pa.types.is_nested(array.type):
        raise InvalidTypeError(f"The column {name!r} has the type {array.type}, but held single values in training.")
    if pa.types.is_dictionary(array.type):
        # A categorical column can declare values that no row has.
        encoded = array.indices.dictionary_encode()
        distinct_values = array.dictionary.take(encoded.dictionary)
    else:
        encoded = array.dictionary_encode()
        distinct_values = encoded.dictionary
    categories, codes = parser.parse_array(distinct_values), encoded.indices
    if codes.null_count:
        codes = codes.fill_null(len(categories))
        categories.append(None)
    return Factorization(codes.to_numpy().astype(np.intp), categories)


def combine_factorizations(columns: Sequence[Factorization]) -> Factorization:
    """Factorize a cross of `columns`, whose categories are tuples."""
    codes = columns[0].codes
    for column in columns[1:]:
        codes, distinct_codes = pd.factorize(codes * len(column.categories) + column.codes)
    example_rows = np.empty(len(distinct_codes), np.intp)
    example_rows[codes] = np.arange(len(codes))
    parts = [map(column.categories.__getitem__, column.codes[example_rows].tolist()) for column in columns]
    return Factorization(codes, list(zip(*parts, strict=True)))


def factorize_elements(name: str, array: pa.Array, parser: CategoryParser) -> tuple[np.ndarray, Factorization]:
    """Return the ascending row indices and the categories of the distinct elements in each row of an array column.

    A null or empty array has the one element None.
    """
    row_count = len(array)
    if array.null_count == row_count:
        return np.arange(row_count), factorize_column(name, array, parser)
    if not is_list(array):
        raise create_not_array_error(name, array.type)
    lengths = pc.list_value_length(array).fill_null(0).to_numpy()
    elements = factorize_column(name, array.flatten(), parser)
    empty_rows = np.flatnonzero(lengths == 0)
    code_by_category: dict[Any, int] = {None: 0} if len(empty_rows) else {}
    # Normalisation can turn several values into one category.
    merged_codes = [code_by_category.setdefault(category, len(code_by_category)) for category in elements.categories]
    category_count = len(code_by_category)
    row_indices = np.repeat(np.arange(row_count), lengths)
    pairs = row_indices * category_count + np.array(merged_codes, np.intp)[elements.codes]
    row_indices, codes = np.divmod(np.union1d(pairs, empty_rows * category_count), category_count)
    return row_indices, Factorization(codes, list(code_by_category))


def create_not_array_error(name: str, type_name: object) -> InvalidTypeError:
    return InvalidTypeError(f"The column {name!r} has the type {type_name}, but held arrays in training. Pass lists.")
