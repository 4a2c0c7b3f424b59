"""Parsing a command line, and the job file that it names, into a `Job`."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import Any, NamedTuple

from sparkenc.cli.options.job import Job, Option, list_options
from sparkenc.exceptions import InvalidParameterError


class _Command(NamedTuple):
    description: str
    positionals: tuple[str, ...]
    required_flags: tuple[str, ...] = ()


COMMANDS = {
    "encode": _Command("Fit encoders on a table and write it with the encoded columns.", ("input",), ("output",)),
    "apply": _Command("Encode a table with a saved model.", ("model", "input"), ("output",)),
    "update": _Command("Add a batch of training rows to a saved model.", ("model", "input")),
    "compare": _Command("Cross-validate the encodings on a table.", ("input",), ("label",)),
    "export": _Command("Write a saved model as lookup tables and a SQL query, by default to MODEL_export.", ("model",)),
    "inspect": _Command("Print the contents of a saved model.", ("model",)),
}
_GROUP_TITLE_BY_FIRST_OPTION = {"format": "file options", "conf": "runtime options"}


def parse_job(argv: Sequence[str] | None) -> Job:
    """Return the job that `argv` describes. A flag overrides the same key in the job file."""
    arguments = _parse_arguments(argv)
    command = arguments.command
    values = {}
    if arguments.config:
        from sparkenc.cli.options.job_file import read_job_file

        values = read_job_file(arguments.config, command)
    for option in list_options(command):
        if (argument := getattr(arguments, option.name)) is not None:
            value = option.validate_value(_parse_flag_value(option, argument), option.flag)
            values[option.name] = values.get(option.name, {}) | value if isinstance(value, dict) else value

    _, positionals, required_flags = COMMANDS[command]
    has_only_entries = command == "apply" and values.get("apply") and not {"input", "output"} & values.keys()
    for name in ["model"] if has_only_entries else [*positionals, *required_flags]:
        if name not in values:
            usage = name.upper() if name in positionals else f"--{name}"
            raise InvalidParameterError(f"{command} requires {usage}, or {name!r} in a job file set with --config.")
    return Job(command, **values)


def _parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="sparkenc", description="Categorical encoding on Spark.")
    subparsers = parser.add_subparsers(dest="command", required=True)
    for command, (description, positionals, _) in COMMANDS.items():
        usage = f"%(prog)s {' '.join(positionals).upper()} [options]\n       %(prog)s --config FILE"
        _add_options(subparsers.add_parser(command, help=description, description=description, usage=usage), command)

    # argparse stops filling optional positionals at the first flag, as in `apply MODEL --json INPUT`.
    arguments, unparsed = parser.parse_known_args(argv)
    unset_names = [name for name in COMMANDS[arguments.command].positionals if getattr(arguments, name) is None]
    if len(unparsed) > len(unset_names) or any(argument.startswith("-") for argument in unparsed):
        subparsers.choices[arguments.command].error(f"unrecognized arguments: {' '.join(unparsed)}")
    vars(arguments).update(zip(unset_names, unparsed, strict=False))
    return arguments


def _add_options(parser: argparse.ArgumentParser, command: str) -> None:
    options = {option.name: option for option in list_options(command)}
    for name in COMMANDS[command].positionals:
        parser.add_argument(name, nargs="?", metavar=name.upper(), help=options.pop(name).help)
    parser.add_argument("--config", metavar="FILE", help="a YAML job file; flags override its keys")
    group: Any = parser
    for name, option in options.items():
        if name in _GROUP_TITLE_BY_FIRST_OPTION:
            group = parser.add_argument_group(_GROUP_TITLE_BY_FIRST_OPTION[name])
        help_text = option.help + (f"; one of {', '.join(option.choices)}" if option.choices else "")
        if option.value_type is bool:
            action = argparse.BooleanOptionalAction if name == "escape_formulas" else "store_true"
            group.add_argument(option.flag, action=action, default=None, help=help_text)
        elif option.value_type in (list, dict):
            group.add_argument(option.flag, action="append", metavar=option.metavar, help=help_text)
        else:
            group.add_argument(option.flag, type=option.value_type, metavar=option.metavar, help=help_text)


def _parse_flag_value(option: Option, argument: Any) -> Any:
    if option.value_type is list:
        return [name.strip() for names in argument for name in names.split(",") if name.strip()]
    if option.value_type is not dict:
        return argument
    mapping = {}
    for assignment in argument:
        name, equals_sign, text = assignment.partition("=")
        if not equals_sign:
            raise InvalidParameterError(f"{option.flag} takes {option.metavar}, not {assignment!r}.")
        mapping[name] = text
    if option.name != "set":
        return mapping
    from sparkenc.cli.options.job_file import parse_yaml

    return {name: parse_yaml(text, f"--set {name}") for name, text in mapping.items()}
