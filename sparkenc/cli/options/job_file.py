"""Reading and validating a YAML job file."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import yaml

from sparkenc._text import suggest_name
from sparkenc.cli.options.job import Option, list_options, require_strings
from sparkenc.exceptions import InvalidParameterError

_NESTED_KEYS = {"encode": ("encoders", "apply"), "apply": ("apply",)}
_JOB_LEVEL_OPTIONS = ("model", "json", "conf", "quiet", "verbose")


class _Loader(yaml.SafeLoader):
    """YAML in which NO, 007 and 12:30 are strings, 1e-3 is a number, and a duplicate key is an error."""

    yaml_implicit_resolvers: dict = {}  # noqa: RUF012

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        seen_keys = set()
        for key, _ in node.value:
            if (tagged_key := (key.tag, str(key.value))) in seen_keys:
                raise yaml.MarkedYAMLError(problem=f"{key.value!r} is set twice", problem_mark=key.start_mark)
            seen_keys.add(tagged_key)
        return super().construct_mapping(node, deep)


for _tag, _pattern in {
    "null": r"~|null|",
    "merge": r"<<",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"-?(0|[1-9]\d*)",
    "float": r"-?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d+)?",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)


def parse_yaml(text: str | bytes, origin: str) -> Any:
    """Return the value of `text`, or raise an error that names `origin`.

    >>> parse_yaml("[NO, 007, 1e-3, true]", "an example")
    ['NO', '007', 0.001, True]
    """
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError) as error:  # An explicit tag, as in `!!int x`, raises a ValueError.
        raise InvalidParameterError(f"{origin} is not valid YAML: {error}") from None


def read_job_file(path: str, command: str) -> dict[str, Any]:
    """Return the values in the file at `path`, keyed by the field names of `Job`."""
    content = parse_yaml(Path(path).read_bytes(), path)
    if not isinstance(content, dict):
        raise InvalidParameterError(f"{path} must contain lines of 'key: value', such as 'input: train.csv'.")
    nested_keys = _NESTED_KEYS.get(command, ())
    entries = {key: _validate_entries(content.pop(key, []), f"{key!r} in {path}") for key in nested_keys}
    if "apply" in entries:
        entries["apply"] = [
            _parse_apply_entry(entry, f"entry {number} of 'apply' in {path}")
            for number, entry in enumerate(entries["apply"], 1)
        ]
    return _parse_options(content, list_options(command), path, nested_keys) | entries


def _validate_entries(entries: Any, origin: str) -> list[dict[str, Any]]:
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise InvalidParameterError(f"{origin} must be a list of mappings, each starting with '- ', not {entries!r}.")
    require_strings((key for entry in entries for key in entry), f"The keys of {origin}")
    return entries


def _parse_apply_entry(entry: dict[str, Any], origin: str) -> dict[str, Any]:
    options = [option for option in list_options("apply") if option.name not in _JOB_LEVEL_OPTIONS]
    values = _parse_options(entry, options, origin)
    if not {"input", "output"} <= values.keys():
        raise InvalidParameterError(f"Set both 'input' and 'output' in {origin}.")
    return values


def _parse_options(
    content: dict, options: list[Option], origin: str, nested_keys: tuple[str, ...] = ()
) -> dict[str, Any]:
    by_key = {option.file_key: option for option in options}
    for key in content:
        if key not in by_key:
            raise InvalidParameterError(
                f"Unknown key {key!r} in {origin}. {suggest_name(key, [*by_key, *nested_keys])}"
            )
    return {
        by_key[key].name: by_key[key].validate_value(value, f"{key!r} in {origin}")
        for key, value in content.items()
        if value is not None
    }
