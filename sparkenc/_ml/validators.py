"""What parameters accept."""

import datetime
import math
import numbers
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class ParamValidator:
    """The values that a parameter accepts. `a | b` accepts the values of either.

    Parameters
    ----------
    description : str
        The accepted values, for error messages and the manual.
    accepts : callable
        Returns whether a value is valid.
    convert : callable
        Converts a valid value to one that JSON can hold.
    """

    description: str
    accepts: Callable[[Any], bool]
    convert: Callable[[Any], Any]

    def __or__(self, other: "ParamValidator") -> "ParamValidator":
        return ParamValidator(
            f"{self.description}, or {other.description}",
            lambda value: self.accepts(value) or other.accepts(value),
            lambda value: (self if self.accepts(value) else other).convert(value),
        )


def accept_number(low: float = -math.inf, high: float = math.inf, *, integer: bool = False) -> ParamValidator:
    def accepts(value: Any) -> bool:
        is_finite = isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)
        return is_finite and low <= value <= high and (not integer or value == int(value))

    bounds = f" from {low:,} to {high:,}" if high < math.inf else f" of at least {low:,}"
    description = ("an integer" if integer else "a number") + (bounds if low > -math.inf else "")
    return ParamValidator(description, accepts, int if integer else float)


def accept_literal(literal_type: Any) -> ParamValidator:
    """Accept the strings of a `typing.Literal`."""
    options = get_args(literal_type)
    return ParamValidator(
        " or ".join(map(repr, options)), lambda value: isinstance(value, str) and value in options, str
    )


def accept_list(item: ParamValidator, description: str, allows_empty: bool = False) -> ParamValidator:
    """Accept a list of items, or one item in place of a list."""

    def convert_to_list(value: Any) -> list[Any]:
        return list(value) if isinstance(value, Iterable) and not isinstance(value, str | dict) else [value]

    return ParamValidator(
        description,
        lambda value: (allows_empty or bool(convert_to_list(value))) and all(map(item.accepts, convert_to_list(value))),
        lambda value: [item.convert(each) for each in convert_to_list(value)],
    )


def accept_by_column(item: ParamValidator, description: str) -> ParamValidator:
    """Accept a dictionary from column name to item."""
    return ParamValidator(
        description,
        lambda value: isinstance(value, dict) and all(NAME.accepts(k) and item.accepts(v) for k, v in value.items()),
        lambda value: {name: item.convert(each) for name, each in value.items()},
    )


def _is_duration(value: Any) -> bool:
    return isinstance(value, str | datetime.timedelta) and not str(value).isdigit() and pd.Timedelta(value).value >= 0


BOOLEAN = ParamValidator("True or False", lambda value: isinstance(value, bool | np.bool_), bool)
TEXT = ParamValidator("text", lambda value: isinstance(value, str), str)
NAME = ParamValidator("a name as text", lambda value: isinstance(value, str) and value != "", str)
NAMES = accept_list(NAME, "a list of column names")
DURATION = accept_number(0) | ParamValidator(
    "a duration such as '7 days'", _is_duration, lambda v: v if isinstance(v, str) else str(pd.Timedelta(v))
)
POSITIVE_DURATION = ParamValidator(
    "a number above zero, or a duration such as '7 days'",
    lambda value: DURATION.accepts(value) and bool(pd.Timedelta(value) if isinstance(value, str) else value),
    DURATION.convert,
)
