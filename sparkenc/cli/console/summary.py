"""A job's result as text. `--json` prints the same result unformatted."""

from __future__ import annotations

from typing import Any

from sparkenc._text import format_names, format_table, replace_control_characters

_MAX_LISTED_OUTPUTS = 3


def format_summary(result: dict[str, Any]) -> str:
    if result["command"] == "inspect":
        return result["description"]
    if result["command"] == "export":
        records, lines = result["tables"], [f"Tables: {result['output']}", f"Query: {result['query']}"]
    elif result["command"] == "update":
        records = [_build_column_record(entry, []) for entry in result["columns"]]
        outcome = "added to the model" if result["changed"] else "already in the model, which is unchanged"
        lines = [f"{result['input']}: {result['rows']:,} rows {outcome}"]
    elif result["command"] == "compare":
        records = result["scores"]
        lines = [f"{result['input']}: {result['rows']:,} rows, scored by {result['metric']}"]
    else:
        records = [_build_column_record(entry, result["frames"]) for entry in result["columns"]]
        lines = [f"Skipped {name}: {reason}" for name, reason in result["skipped"].items()]
        lines += _describe_training(result) if result["command"] == "encode" else []
        lines += [line for frame in result["frames"] for line in _describe_output(frame)]
    lines += [f"{key.capitalize()}: {result[key]}" for key in ("model", "report") if result.get(key)]
    lines.append(f"Done in {result['seconds']} s")
    return "\n".join([_format_records(records), "", *map(replace_control_characters, lines)])


def _build_column_record(entry: dict[str, Any], frames: list[dict[str, Any]]) -> dict[str, Any]:
    record = {key: entry[key] for key in ("column", "encoding", "levels")}
    unseen_shares = [frame["unseen"].get(entry["column"]) for frame in frames if "unseen" in frame]
    if unseen_shares:
        record["unseen"] = " / ".join(map(_format_share, unseen_shares))
    omitted_count = len(entry["outputs"]) - _MAX_LISTED_OUTPUTS
    suffix = f" and {omitted_count:,} more" if omitted_count > 0 else ""
    return record | {"outputs": ", ".join(entry["outputs"][:_MAX_LISTED_OUTPUTS]) + suffix}


def _describe_training(result: dict[str, Any]) -> list[str]:
    lines = []
    for reason in dict.fromkeys(result["unused"].values()):
        names = [name for name, own_reason in result["unused"].items() if own_reason == reason]
        lines.append(f"Not encoded ({reason}): {format_names(names)}")
    for label in result["labels"]:
        positive_class = "" if label["positive_class"] is None else f"positive class {label['positive_class']!r}, "
        lines.append(f"Label {label['column']}: {positive_class}{label['unlabelled_rows']:,} rows without a label")
    lines += [
        f"{entry['column']} has {entry['groups']:,} group{'s' * (entry['groups'] > 1)} of categories that differ only "
        f"in case, spacing or punctuation, such as {format_names(map(repr, entry['example']))}"
        for entry in result["similar_categories"]
    ]
    return [*lines, *result["method"].splitlines()]


def _describe_output(frame: dict[str, Any]) -> list[str]:
    decision = f" ({frame['decision']})" if frame["decision"] else ""
    lines = [f"{frame['input']} -> {frame['output']}: {frame['rows']:,} rows{decision}"]
    if frame["escaped_formulas"]:
        lines.append(f"  Formula cells escaped with ': {frame['escaped_formulas']:,} (--no-escape-formulas keeps them)")
    if frame.get("drift"):
        table = _format_records([_build_drift_record(record) for record in frame["drift"]])
        lines += [f"  {line}" for line in table.split("\n")]
    return lines


def _build_drift_record(record: dict[str, Any]) -> dict[str, Any]:
    return {
        "column": record["column"],
        "unseen": _format_share(record["unseen_share"]),
        "null": _format_share(record["null_share"]),
        "null in training": _format_share(record["training_null_share"]),
        "PSI": record["psi"],
        "most frequent unseen": ", ".join(record["top_unseen"]),
    }


def _format_share(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _format_records(records: list[dict[str, Any]]) -> str:
    rows = [[_format_cell(value) for value in record.values()] for record in records]
    return format_table([list(records[0]), *rows]) if records else ""


def _format_cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4f}"
    if type(value) is int:
        return f"{value:,}"
    return "-" if value is None else str(value)
