"""The forms of the `mapping` parameter.

All are converted to category_encoders' form, which JSON can hold: a list of `{"col": ..., "mapping": pairs}`.
`col` is a column's name, its position among the inputs, or None for all inputs.
A pair is a category's text and its code.
"""

from typing import Any

import numpy as np
import pandas as pd

from sparkenc._ml.validators import ParamValidator, accept_number
from sparkenc.exceptions import InvalidParameterError

Pairs = list[list[Any]]

_CODE = accept_number(0, 2**31 - 3, integer=True)  # The codes of null and of unseen categories follow the highest.
_SEQUENCE = list | tuple | np.ndarray | pd.Index


def resolve_mapping(entries: list[dict[str, Any]], input_names: list[str]) -> dict[int, Pairs]:
    """Return the pairs by the position of their input."""
    columns = [entry["col"] for entry in entries]
    if columns == [None]:
        return dict.fromkeys(range(len(input_names)), entries[0]["mapping"])
    if isinstance(columns[0], int):
        if len(columns) != len(input_names):
            raise InvalidParameterError(
                f"mapping is a list of {len(columns)} lists, which gives the categories of each input in turn, but "
                f"inputCols={input_names!r}. Give one list per input, or a dictionary from category to code."
            )
        return {index: entry["mapping"] for index, entry in enumerate(entries)}
    if unknown_names := [name for name in columns if name not in input_names]:
        raise InvalidParameterError(
            f"mapping names {unknown_names[0]!r}, which is not among inputCols={input_names!r}."
        )
    return {input_names.index(entry["col"]): entry["mapping"] for entry in entries}


def _convert_mapping(value: Any) -> list[dict[str, Any]]:
    if isinstance(value, dict) and all(isinstance(item, _SEQUENCE | dict | pd.Series) for item in value.values()):
        by_column = {name: _convert_categories(item) for name, item in value.items()}
    elif isinstance(value, dict | pd.Series):
        by_column = {None: _convert_categories(value)}
    elif all(isinstance(item, dict) and item.keys() >= {"col", "mapping"} for item in value):
        by_column = {item["col"]: _convert_pairs(item["mapping"]) for item in value}
    elif any(isinstance(item, tuple) for item in value):
        raise InvalidParameterError(
            f"mapping={value!r} is a list of tuples, which is ambiguous. Give dict(pairs) for pairs of category and "
            "code, or a list of lists for the categories of each input."
        )
    elif all(isinstance(item, _SEQUENCE) for item in value):
        by_column = {index: _convert_categories(item) for index, item in enumerate(value)}
    else:
        by_column = {None: _convert_categories(value)}
    return [{"col": column, "mapping": pairs} for column, pairs in by_column.items()]


def _convert_categories(value: Any) -> Pairs:
    return _convert_pairs(value if isinstance(value, dict | pd.Series) else zip(value, range(len(value)), strict=True))


def _convert_pairs(value: Any) -> Pairs:
    pairs = []
    for category, code in value.items() if isinstance(value, dict | pd.Series) else value:
        if not _CODE.accepts(code):
            raise InvalidParameterError(
                f"mapping gives {category!r} the code {code!r}. Give {_CODE.description}: negative codes are not "
                "supported, and null and unseen categories get codes of their own."
            )
        if not pd.api.types.is_scalar(category):
            raise TypeError
        pairs.append([None if pd.isna(category) else str(category), int(code)])
    if not 0 < len(pairs) == len({text for text, _ in pairs}):
        raise ValueError
    return pairs


MAPPING = ParamValidator(
    "distinct categories in order, or a dictionary from category to code; or those by column, in a list or dictionary",
    lambda value: isinstance(value, _SEQUENCE | dict | pd.Series) and len(value) > 0,
    _convert_mapping,
)
