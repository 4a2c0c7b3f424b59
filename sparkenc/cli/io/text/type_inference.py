"""Selecting the type of a text column from its profile and its role."""

from __future__ import annotations

import logging

from sparkenc.cli.io.raw_table import RawTable
from sparkenc.cli.io.text.column_types import PASSTHROUGH, ColumnType
from sparkenc.cli.io.text.dates import infer_date_order
from sparkenc.cli.io.text.profile import AMBIGUOUS_NUMBERS, DATES, INTEGERS, NUMBERS, CellKind, ColumnProfile
from sparkenc.cli.options.job import Job
from sparkenc.exceptions import InvalidDataError

logger = logging.getLogger("sparkenc")

NUMERIC_ROLES = ("label", "number", "order", "feature", "binned")
"""The roles in which digits are a quantity and never a code."""

_MIN_NUMERIC_SHARE = 0.5
_MIN_INTEGER_SHARE = 0.95  # Higher, because integers among words are often codes.
_ACCEPTED_KINDS = {
    "integer": INTEGERS | {CellKind.CODE},
    "number": NUMBERS | {CellKind.CODE},
    "boolean": {CellKind.BOOLEAN},
    "date": DATES,
}
_SEPARATOR_BY_KIND = {
    CellKind.INTEGRAL_DECIMAL: "point",
    CellKind.POINT: "point",
    CellKind.GROUPED_POINT: "point",
    CellKind.COMMA: "comma",
}


def select_column_type(
    name: str, table: RawTable, job: Job, role: str | None, training_type: ColumnType | None
) -> ColumnType:
    """Return the type of column `name`. `role` is from `get_column_roles`, or None if the job does not name it."""
    profile = dict(table.profiles[name])
    profile.pop(CellKind.MISSING, None)
    if name in job.types:
        type_name = _require_type(name, profile, job.types[name], "for --types", "Correct the value")
    elif training_type:
        type_name = _match_training_type(name, profile, role, training_type.name)
    else:
        type_name = _infer_type(name, profile, role)

    training_style = training_type.style if training_type and training_type.name == type_name else None
    if type_name == "date":
        return ColumnType(type_name, infer_date_order(name, profile, job.date_order, training_style))
    if type_name != "number":
        return ColumnType(type_name)
    try:
        return ColumnType(type_name, _infer_decimal_separator(name, profile, table, job.decimal, training_style))
    except InvalidDataError as error:
        if role or name in job.types:
            raise
        logger.warning("%s Until then the column is copied as text.", error)
        return ColumnType(PASSTHROUGH)


def fits_role(profile: ColumnProfile, role: str) -> bool:
    """Return whether a column has values, and all are what the role "binned" or "date" takes."""
    kinds = profile.keys() - {CellKind.MISSING}
    return bool(kinds) and kinds <= (DATES if role == "date" else NUMBERS)


def _infer_type(name: str, profile: ColumnProfile, role: str | None) -> str:
    kinds = set(profile)
    if role in ("binned", "date"):
        type_name, parameter = ("date", "dateParts") if role == "date" else ("number", "numBins")
        type_name = "integer" if role == "binned" and kinds == {CellKind.INTEGER} else type_name
        return _require_type(name, profile, type_name, f"for {parameter}", "Correct the value, or add it to --missing")
    if role == "number":
        type_name = "integer" if kinds <= INTEGERS else "number"
        return _require_type(name, profile, type_name, "for weights and folds", "Correct the value")
    if not kinds:
        return "number" if role in ("label", "feature") else "text" if role else PASSTHROUGH
    if kinds == {CellKind.BOOLEAN}:
        return "boolean"
    if kinds == {CellKind.INTEGER}:
        return "integer"
    if role == "feature":
        return _require_type(name, profile, "number", "for numericCols", "Correct the value, or add it to --missing")
    if role in ("category", "classes", "group", "id"):
        # 1.1 and 1.10 are two codes, as 7 and 007 are.
        return "integer" if kinds <= INTEGERS else "text"
    is_mostly_numeric = _compute_share(profile, _ACCEPTED_KINDS["number"] | {CellKind.QUANTITY}) > _MIN_NUMERIC_SHARE
    if role == "order":
        remedy = "Write it as a number, or as a date such as 2024-01-31 or 2024-01-31 18:30"
        return _require_type(name, profile, "number" if is_mostly_numeric else "date", "to order the rows", remedy)
    if role == "label" and is_mostly_numeric:
        remedy = f"Correct the value, add it to --missing, or set --types {name}=text if these are classes"
        return _require_type(name, profile, "number", "to be a numeric label", remedy)
    return "text" if role == "label" else _infer_unnamed_type(name, profile)


def _infer_unnamed_type(name: str, profile: ColumnProfile) -> str:
    kinds = set(profile)
    if kinds <= NUMBERS:
        return "number"
    if kinds <= DATES or kinds <= NUMBERS | {CellKind.QUANTITY}:
        return PASSTHROUGH
    min_share = _MIN_NUMERIC_SHARE if kinds & (NUMBERS - INTEGERS) else _MIN_INTEGER_SHARE
    if CellKind.CODE not in kinds and _compute_share(profile, NUMBERS) > min_share:
        logger.warning(
            "Column %r contains numbers but also %r, so it is copied as text and not encoded. "
            "Add that value to --missing, or set --types %s=text to make the column categorical.",
            *(name, _find_invalid_cell(profile, NUMBERS), name),
        )
        return PASSTHROUGH
    return "text"


def _match_training_type(name: str, profile: ColumnProfile, role: str | None, type_name: str) -> str:
    if type_name not in _ACCEPTED_KINDS:
        return "text" if type_name == "text" else PASSTHROUGH
    # Parsed as a number, the code 007 would become the category 7.
    accepted_kinds = _ACCEPTED_KINDS[type_name] - (set() if role in NUMERIC_ROLES else {CellKind.CODE})
    invalid_cell = _find_invalid_cell(profile, accepted_kinds)
    if invalid_cell is None:
        return type_name
    if role == "id":
        return "text"
    if type_name == "integer" and set(profile) <= NUMBERS:
        return "number"
    mismatch = f"Column {name!r} was {type_name} in the training data, but contains {invalid_cell!r}."
    if role is None:
        logger.warning("%s It is copied as text.", mismatch)
        return PASSTHROUGH
    raise InvalidDataError(
        f"{mismatch} Correct the value, add it to --missing, or run encode again with --types {name}=text."
    )


def _require_type(name: str, profile: ColumnProfile, type_name: str, purpose: str, remedy: str) -> str:
    if type_name in _ACCEPTED_KINDS and (cell := _find_invalid_cell(profile, _ACCEPTED_KINDS[type_name])) is not None:
        raise InvalidDataError(f"Column {name!r} must contain {type_name}s {purpose}, but contains {cell!r}. {remedy}.")
    return type_name


def _find_invalid_cell(profile: ColumnProfile, accepted_kinds: set[CellKind]) -> str | None:
    return next((statistics.example for kind, statistics in profile.items() if kind not in accepted_kinds), None)


def _compute_share(profile: ColumnProfile, kinds: set[CellKind]) -> float:
    total_count = sum(statistics.count for statistics in profile.values())
    return sum(profile[kind].count for kind in kinds & profile.keys()) / total_count


def _find_separators(profile: ColumnProfile) -> dict[str, str]:
    """Return the decimal separators that unambiguous cells use, each with an example."""
    return {separator: profile[kind].example for kind, separator in _SEPARATOR_BY_KIND.items() if kind in profile}


def _infer_decimal_separator(
    name: str, profile: ColumnProfile, table: RawTable, option: str | None, training_separator: str | None
) -> str | None:
    separators = _find_separators(profile)
    if len(separators) > 1 or (option and separators and option not in separators):
        examples = " and ".join(map(repr, separators.values()))
        expected = f"a decimal {option}" if option else "one decimal separator"
        raise InvalidDataError(f"Column {name!r} contains {examples}. Write all its numbers with {expected}.")
    if option or separators:
        return option or next(iter(separators))
    ambiguous_kinds = AMBIGUOUS_NUMBERS & set(profile)
    if not ambiguous_kinds:
        return None
    numeric_profiles = [other for other in table.profiles.values() if set(other) <= NUMBERS | {CellKind.MISSING}]
    table_separators = {separator for other in numeric_profiles for separator in _find_separators(other)}
    if len(table_separators) == 1:
        return table_separators.pop()
    if ambiguous_kinds == {CellKind.POINT_OR_THOUSANDS} and table.delimiter != ";":
        return "point"
    if training_separator:
        return training_separator
    raise InvalidDataError(
        f"In column {name!r}, {profile[ambiguous_kinds.pop()].example!r} may have a decimal or a thousands separator. "
        "Set --decimal point or --decimal comma."
    )
