"""A saved model's contents as text, from its manifest alone."""

import json
from typing import Any

from sparkenc._text import format_table, replace_control_characters
from sparkenc.local.description import EncoderDescription, InputColumn, describe_encoder
from sparkenc.local.loading import ModelPath, read_manifest

_MAX_LISTED_OUTPUTS = 4


def format_saved_model(path: ModelPath) -> str:
    """Return the class, parameters, notes, inputs and outputs of the sparkenc model at `path`."""
    return _format_entry(read_manifest(path)["model"])


def _format_entry(entry: dict[str, Any]) -> str:
    settings = {"Parameters": entry["params"], "Notes": entry["extra"].get("notes")}
    lines = [entry["class"] + ("" if entry["tables"] or entry["parts"] else " (not fitted)")]
    lines += [f"{title}: {json.dumps(value, ensure_ascii=False)}" for title, value in settings.items() if value]
    sections = ["\n".join(map(replace_control_characters, lines)), *map(_format_entry, entry["parts"])]
    if entry["tables"]:
        sections.append(_format_encodings(describe_encoder(entry)))
    return "\n\n".join(sections)


def _format_encodings(description: EncoderDescription) -> str:
    rows = [["column", "type", "categories", "encoding", "outputs"]]
    for feature in description.features:
        types = ", ".join(map(_describe_type, feature.inputs))
        cardinality = "-" if feature.is_hashed else f"{feature.cardinalities[0]:,}"
        rows += [[feature.name, types, cardinality, e.kind, _format_outputs(e.output_names)] for e in feature.encodings]
    rows += [[_format_outputs(s.term_names), "", "-", "sum", name] for name, s in description.summed_outputs.items()]
    rows += [[_format_outputs(parts), "", "-", "vector", name] for name, parts in description.assembled_vectors.items()]
    return format_table(rows, right_aligned=[2])


def _describe_type(column: InputColumn) -> str:
    if column.derivation:
        return column.derivation.description
    return f"array<{column.sql_type}>" if column.is_array else column.sql_type


def _format_outputs(names: Any) -> str:
    return ", ".join(names) if len(names) <= _MAX_LISTED_OUTPUTS else f"{names[0]} ... {names[-1]} ({len(names):,})"
