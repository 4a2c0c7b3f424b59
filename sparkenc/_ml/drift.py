"""The bin counts of the drift table, for a Spark DataFrame. `sparkenc.local.drift_table` defines the bins."""

from collections import defaultdict
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkenc._config.drift import DRIFT
from sparkenc._engine.schema.categories import InputColumn
from sparkenc._engine.schema.columns import ColumnResolver
from sparkenc._engine.schema.sql_types import format_cast
from sparkenc._engine.spark import sql
from sparkenc._engine.spark.plans import union_all
from sparkenc._engine.statistics.layout import COUNT_INDEX
from sparkenc._ml.fitted_encoder import FittedEncoder
from sparkenc.exceptions import InvalidDataError
from sparkenc.local import description
from sparkenc.local.categories import CategoryParser
from sparkenc.local.drift_report import DriftBin
from sparkenc.local.drift_table import UNSEEN_BIN, InputCounts, select_monitored_inputs

# The unseen values of an input are ranked in this many groups, so that no task holds all of them.
_UNSEEN_GROUP_COUNT = 200

MonitoredInput = tuple[FittedEncoder, InputColumn]


def count_drift_bins(df: DataFrame, encoders: list[FittedEncoder]) -> list[InputCounts]:
    """Return the counts of each input, from one query."""
    if df.isStreaming:
        raise InvalidDataError("drift was given a stream. Call it on each batch, in foreachBatch.")
    columns = ColumnResolver(df)
    selected = select_monitored_inputs([encoder.description for encoder in encoders], columns.__contains__)
    if not selected:
        return []
    inputs = [
        (encoders[index], next(c for c in encoders[index].state.statistics.spec.inputs if c.name == column.name))
        for index, column in selected
    ]
    parts = [_select_new_values(columns, inputs)]
    parts += [_select_training_values(df, each, inputs) for each in encoders if each.description.count_sources]
    rows_by_input = defaultdict(list)
    for row in _aggregate_bins(union_all(parts), inputs).collect():
        rows_by_input[row.input].append(row)
    return [
        _merge_rows(column, rows_by_input[index], bool(encoders[encoder_index].description.count_sources))
        for index, (encoder_index, column) in enumerate(selected)
    ]


def _select_new_values(columns: ColumnResolver, inputs: list[MonitoredInput]) -> DataFrame:
    """A value that the training type cannot hold has no `text`, but its own text in `inexact_text`."""
    arrays = []
    for index, (encoder, column) in enumerate(inputs):
        text_rules = encoder.state.statistics.spec.text_rules
        text_rules.require_support(columns.df.sparkSession)
        value, is_inexact = column.read_value(columns, "inputCols", text_rules)
        text = column.format_as_text(format_cast("element", column.sql_type) if column.is_array else value)
        inexact_text = "string(NULL)"
        if is_inexact:
            inexact_text = f"IF({is_inexact}, string({columns.resolve_column(column.name, 'inputCols')[0]}), NULL)"
            text = f"IF({is_inexact}, NULL, {text})"
        struct = f"struct({index} AS input, {text} AS text, {inexact_text} AS inexact_text)"
        arrays.append(f"transform({value}, element -> {struct})" if column.is_array else f"array({struct})")
    values = columns.df.selectExpr(f"inline({sql.format_call('concat', arrays)})")
    return values.selectExpr("*", "double(NULL) AS training_count", "1L AS new_count")


def _select_training_values(df: DataFrame, encoder: FittedEncoder, inputs: list[MonitoredInput]) -> DataFrame:
    structs = ["struct(int(NULL) AS input, string(NULL) AS text)"]
    for index, (owner, column) in enumerate(inputs):
        if owner is encoder:
            feature_index, part_index = encoder.description.count_sources[column.name]
            # Java versions print some doubles differently, so the stored text is printed again.
            text = column.format_as_text(column.parse_text(f"category[{part_index}]"))
            structs.append(f"IF(feature = {feature_index}, struct({index} AS input, {text} AS text), NULL)")
    rows = encoder.select_counts(df.sparkSession).selectExpr(f"inline({sql.format_array(structs)})", "count")
    return rows.where("input IS NOT NULL").selectExpr("input", "text", "string(NULL)", "count", "0L")


def _aggregate_bins(values: DataFrame, inputs: list[MonitoredInput]) -> DataFrame:
    thresholds = DRIFT.current
    min_counts = [
        sql.format_double(thresholds.get_min_own_bin_count(_count_training_values(encoder, column)))
        for encoder, column in inputs
    ]
    sums = [F.expr(f"sum({name}) AS {name}") for name in ("training_count", "new_count")]
    categories = values.groupBy("input", "text", "inexact_text").agg(*sums)
    drift_bin = f"""CASE
        WHEN text IS NULL AND inexact_text IS NULL THEN struct('null' AS kind, '' AS label)
        WHEN coalesce(training_count, 0) = 0 THEN struct('unseen' AS kind, '' AS label)
        WHEN training_count >= {sql.format_array(min_counts)}[input] THEN struct('category' AS kind, text AS label)
        ELSE struct('hashed' AS kind, string(crc32(binary(text)) % {thresholds.hashed_bin_count}) AS label) END"""
    binned = categories.selectExpr("*", f"{drift_bin} AS bin")
    binned = binned.selectExpr("*", "bin.kind = 'unseen' AND training_count IS NULL AS is_unseen")
    unseen_values = "collect_list(IF(is_unseen, struct(-new_count AS negated_count, text, inexact_text), NULL))"
    aggregates = {
        "training_count": "coalesce(sum(training_count), 0)",
        "singleton_count": "count_if(bin.kind = 'hashed' AND training_count = 1)",
        "new_count": "sum(new_count)",
        "unseen_count": "sum(IF(is_unseen, new_count, 0))",
        "top_unseen": f"slice(array_sort({unseen_values}), 1, {thresholds.max_listed_unseen_values})",
    }
    unseen_group = F.expr(f"IF(is_unseen, pmod(hash(text, inexact_text), {_UNSEEN_GROUP_COUNT}), 0) AS unseen_group")
    return binned.groupBy("input", "bin", unseen_group).agg(*map(F.expr, sql.format_aliases(aggregates)))


def _count_training_values(encoder: FittedEncoder, column: InputColumn) -> float:
    source = encoder.description.count_sources.get(column.name)
    return encoder.state.statistics.tables[source[0]].totals[COUNT_INDEX] if source else 0


def _merge_rows(column: description.InputColumn, rows: list[Any], has_counts: bool) -> InputCounts:
    parser = CategoryParser(column)

    def format_text(text: str) -> str:
        return parser.format_category(*parser.parse_stored_texts(pa.array([text])))

    counts = InputCounts(column.name, has_counts)
    for row in rows:
        kind, label = row.bin
        drift_bin = DriftBin(kind, format_text(label) if kind == "category" else label)
        counts.training_bins[drift_bin] += row.training_count - row.singleton_count
        counts.training_bins[UNSEEN_BIN] += row.singleton_count
        counts.new_bins[drift_bin] += row.new_count
        counts.unseen_count += row.unseen_count
        for value in row.top_unseen:
            counts.unseen_values[value.inexact_text or format_text(value.text)] = -value.negated_count
    return counts
