"""What `encode` reports about the training data, so that a wrong label or column is noticed."""

from __future__ import annotations

from functools import reduce
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StringType

from sparkenc._engine.schema.columns import ColumnResolver
from sparkenc._engine.schema.spec import SupervisedSpec
from sparkenc.cli.commands.models import list_parts
from sparkenc.cli.io.input_table import InputTable
from sparkenc.cli.io.text.column_types import PASSTHROUGH

# Spaces and punctuation, except for the sign or decimal separator of a number.
_IGNORED_CHARACTERS = r"[\s\p{Z}]|(?<=\p{L})\p{P}|\p{P}(?!\d)"
_MAX_EXAMPLE_CATEGORIES = 4
_REASON_BY_TYPE = {
    "text": "text",
    "boolean": "boolean",
    "integer": "integers",
    "number": "numbers",
    "date": "dates",
    PASSTHROUGH: "dates, amounts or empty",
}


def summarize_training(model: Any, table: InputTable, roles: dict[str, str]) -> dict[str, Any]:
    models = list_parts(model)
    explanation = model.explain()
    used_names = {name.casefold() for name in [*roles, *(row["column"] for row in explanation.rows)]}
    types = table.get_column_types()
    return {
        "method": explanation.settings,
        "labels": _describe_labels(models, table.training_frame),
        "unused": {
            name: _REASON_BY_TYPE[types[name].name] if name in types else "other types"
            for name in table.column_names
            if name.casefold() not in used_names
        },
        "similar_categories": _find_similar_categories(models),
    }


def _describe_labels(models: list[Any], frame: DataFrame) -> list[dict[str, Any]]:
    specs = [spec for model in models if isinstance(spec := model._statistics.spec, SupervisedSpec)]
    labels = {(label.column.name, *label.output_classes): label for spec in specs for label in spec.target.labels}
    if not labels:
        return []
    columns = ColumnResolver(frame)
    counts = frame.selectExpr(*(f"count_if(({label.read_value(columns)}) IS NULL)" for label in labels.values()))
    return [
        {
            "column": label.column.name,
            "positive_class": label.output_classes[0] if len(label.output_classes) == 1 else None,
            "unlabelled_rows": count,
        }
        for label, count in zip(labels.values(), counts.collect()[0], strict=True)
    ]


def _find_similar_categories(models: list[Any]) -> list[dict[str, Any]]:
    """Return, per column, the number of groups of categories that differ only in case, spacing or punctuation."""
    model_by_column = {entry["column"]: model for model in models for entry in model.describe() if entry["levels"]}
    statistics = {name: model.statistics(name) for name, model in model_by_column.items()}
    frames = [
        frame.select(F.lit(name).alias("column"), "category")
        for name, frame in statistics.items()
        if isinstance(frame.schema["category"].dataType, StringType)
    ]
    if not frames:
        return []
    key = F.regexp_replace(F.lower("category"), _IGNORED_CHARACTERS, "")
    groups = (
        reduce(lambda first, second: first.union(second), frames)
        .where(key != "")
        .groupBy("column", key)
        .agg(F.slice(F.array_sort(F.collect_set("category")), 1, _MAX_EXAMPLE_CATEGORIES).alias("example"))
        .where(F.size("example") > 1)
    )
    rows = groups.groupBy("column").agg(F.count("example").alias("groups"), F.min("example").alias("example")).collect()
    return [row.asDict() for row in sorted(rows)]
