"""The options of a job. Each field is declared once, and is both a flag and a key of a job file."""

# ruff: noqa: RUF009 - `_declare_option` returns a `field`
from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any

import sparkenc
from sparkenc._text import suggest_name
from sparkenc.exceptions import InvalidParameterError

FORMATS = ("csv", "tsv", "parquet", "json", "orc", "delta")
COLUMN_TYPES = ("text", "integer", "number", "boolean", "date")

_ENCODE = ("encode",)
_FITTING = ("encode", "compare")
_WRITING = ("encode", "apply")
_READING = ("encode", "apply", "compare", "update")
_EXPORT = ("export",)
_ALL = (*_READING, "export", "inspect")
_OVERWRITING = ("encode", "apply", "compare", "export")
_MODEL_USERS = ("encode", "apply", "update", "export", "inspect")
_TYPE_DESCRIPTIONS = {
    str: "text",
    int: "a non-negative integer",
    float: "a non-negative number",
    bool: "true or false",
    dict: "a mapping",
}


@dataclass(frozen=True)
class Option:
    name: str
    value_type: Any
    commands: tuple[str, ...]
    metavar: str
    help: str
    choices: tuple[str, ...]

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def file_key(self) -> str:
        """The name in a job file, which is in camelCase like the encoders' parameters."""
        return re.sub(r"_(.)", lambda match: match[1].upper(), self.name)

    def validate_value(self, value: Any, origin: str) -> Any:
        """Return `value` as `value_type`, or raise an error that names `origin`, the flag or key that set it."""
        if self.value_type is list and not isinstance(value, list):
            value = [value]
        if self.value_type is float and type(value) is int:
            value = float(value)
        if type(value) is not self.value_type or (self.value_type in (int, float) and not value >= 0):
            raise InvalidParameterError(f"{origin} must be {_TYPE_DESCRIPTIONS[self.value_type]}, not {value!r}.")
        if value == "":
            raise InvalidParameterError(f"{origin} is empty. Set a value or omit it.")
        if self.value_type in (list, dict):
            require_strings(value, origin)
        for choice in value.values() if self.value_type is dict else [value]:
            if self.choices and choice not in self.choices:
                raise InvalidParameterError(f"{origin} cannot be {choice!r}. {suggest_name(choice, self.choices)}")
        return value


def require_strings(names: Iterable[object], origin: str) -> None:
    for name in names:
        if not isinstance(name, str):
            raise InvalidParameterError(f"{origin} must contain text, not {name!r}. Put it in quotes.")


def _declare_option(
    value_type: type, commands: tuple[str, ...], metavar: str, help_text: str, choices: Iterable[str] = ()
) -> Any:
    metadata = {"option": (value_type, commands, metavar, help_text, tuple(choices))}
    if value_type in (list, dict):
        return field(default_factory=value_type, metadata=metadata)
    return field(default=None, metadata=metadata)


@dataclass
class Job:
    """An option that is not set is None, or empty if it is a list or a mapping."""

    command: str
    input: str = _declare_option(str, _READING, "INPUT", "a file, directory, quoted glob or table:NAME")
    output: str = _declare_option(str, _WRITING + _EXPORT, "PATH", "a .csv or .tsv file, a directory or table:NAME")
    model: str = _declare_option(str, _MODEL_USERS, "MODEL", "the directory of the saved model")
    label: str = _declare_option(str, _FITTING, "COL", "the column to predict")
    columns: list[str] = _declare_option(list, _FITTING, "A,B", "the columns to encode (default: text and boolean)")
    encoder: str | None = _declare_option(str, _ENCODE, "NAME", "the encoding (default: auto)", sparkenc.ENCODERS)
    set: dict[str, Any] = _declare_option(dict, _ENCODE, "NAME=VALUE", "an encoder parameter, as in numFolds=10")
    order_col: str | None = _declare_option(str, _FITTING, "COL", "time or sequence: encode from earlier rows only")
    fold_by: list[str] = _declare_option(list, _FITTING, "A,B", "columns whose groups must stay in one fold")
    max_drift: float | None = _declare_option(float, _WRITING, "PSI", "fail if a column of new data drifts more")
    report: str | None = _declare_option(str, ("compare",), "FILE", "the path of an HTML report to write")
    table: str | None = _declare_option(str, _EXPORT, "NAME", "the table that the query reads (default: input_table)")
    dialect: str | None = _declare_option(str, _EXPORT, "NAME", "the SQL dialect, such as postgres (default: spark)")
    prefix: str | None = _declare_option(str, _EXPORT, "TEXT", "the prefix of the lookup tables (default: sparkenc_)")
    replace: bool | None = _declare_option(bool, ("update",), "", "replace the periods that the input covers")
    overwrite: bool | None = _declare_option(bool, _OVERWRITING, "", "replace the results of an earlier run")
    json: bool | None = _declare_option(bool, _ALL, "", "print the summary as JSON")

    format: str | None = _declare_option(str, _READING, "NAME", "the input format (default: from its name)", FORMATS)
    output_format: str | None = _declare_option(str, _WRITING, "NAME", "the output format", FORMATS)
    delimiter: str | None = _declare_option(str, _READING, "CHAR", "the CSV delimiter, or 'tab' (default: detected)")
    quote: str | None = _declare_option(str, _READING, "CHAR", "the CSV quote, or 'none' (default: \")")
    escape: str | None = _declare_option(str, _READING, "CHAR", "the CSV escape character (default: the quote)")
    encoding: str | None = _declare_option(str, _READING, "NAME", "the CSV text encoding (default: utf-8)")
    skip_rows: int | None = _declare_option(int, _READING, "N", "lines above the CSV header (default: detected)")
    footer_rows: int | None = _declare_option(int, _READING, "N", "rows to skip at the end of each CSV file")
    decimal: str | None = _declare_option(str, _READING, "MARK", "the decimal separator", ("point", "comma"))
    date_order: str | None = _declare_option(str, _READING, "ORDER", "how to parse 01/02/2024", ("dmy", "mdy"))
    missing: list[str] = _declare_option(list, _READING, "A,B", "text values to read as null")
    types: dict[str, str] = _declare_option(dict, _READING, "COL=TYPE", "how to parse a text column", COLUMN_TYPES)
    escape_formulas: bool | None = _declare_option(
        bool, _WRITING, "", "in CSV output, put ' before all text that starts with = + - @ (default: formulas only)"
    )

    conf: dict[str, Any] = _declare_option(dict, _READING, "KEY=VALUE", "a Spark setting; ignored under spark-submit")
    quiet: bool | None = _declare_option(bool, _ALL, "", "show no progress")
    verbose: bool | None = _declare_option(bool, _ALL, "", "show Spark's log, and tracebacks")

    # These are nested, so only a job file can set them.
    encoders: list[dict[str, Any]] = field(default_factory=list)
    apply: list[dict[str, Any]] = field(default_factory=list)


def list_options(command: str) -> list[Option]:
    options = [Option(job_field.name, *job_field.metadata["option"]) for job_field in fields(Job) if job_field.metadata]
    return [option for option in options if command in option.commands]
