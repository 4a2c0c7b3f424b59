"""Assigning codes to the categories of a table, and marking the infrequent ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkenc._derivations import Bins
from sparkenc._engine.schema.categories import InputColumn
from sparkenc._engine.schema.rows import format_feature_key
from sparkenc._engine.schema.spec import FitSpec
from sparkenc._engine.schema.sql_types import format_try_cast, is_numeric
from sparkenc._engine.spark import sql
from sparkenc._engine.spark.arrow import create_from_arrow
from sparkenc._engine.spark.numbering import GROUP_SIZE, NUMBER, number_rows
from sparkenc._engine.statistics.layout import CODE_INDEX, COUNT_INDEX, INFREQUENT_CODE, MISSING_CODE, StatisticsLayout
from sparkenc._engine.statistics.tables import CategoryTable, create_table_frame
from sparkenc.exceptions import InvalidParameterError

_MAX_REPORTED_CATEGORIES = 5


@dataclass(frozen=True)
class CodeAssignment:
    """The features that get codes, in the `order` "sorted" or "frequency"."""

    feature_indices: list[int] = field(default_factory=list)
    order: str = "sorted"


def assign_codes(
    table_rows: DataFrame,
    spec: FitSpec,
    assignment: CodeAssignment,
    row_count: int,
    store_rows: Callable[[DataFrame], DataFrame] | None = None,
) -> DataFrame:
    """Return the rows with codes. A `minCount` below 1 is a share of `row_count`. Large tables need `store_rows`."""
    by_value = [F.expr(key).asc_nulls_last() for key in _list_sort_keys(spec)]
    by_count = [F.expr(f"n[{COUNT_INDEX}]").desc(), *by_value]
    is_missing = "false"
    if assignment.feature_indices and spec.handle_missing != "category":
        is_missing = f"c {sql.format_call('IN', assignment.feature_indices)} AND {_format_has_null(spec)}"
    rows = table_rows.selectExpr("*", f"{is_missing} AS missing")
    min_count = sql.format_array(sql.format_double(spec.get_min_count(i)) for i in range(len(spec.features))) + "[c]"
    is_infrequent = f"n[{COUNT_INDEX}] / IF({min_count} < 1, {row_count}, 1) < {min_count}"
    if limit := spec.max_categories:
        rows = number_rows(rows, ["c", "missing"], by_count, store_rows)
        is_infrequent += f" OR ({NUMBER} + 1 >= {limit} AND {GROUP_SIZE} > {limit})"
    rows, code = rows.selectExpr("*", f"{is_infrequent} AS infrequent"), "0"
    if assignment.feature_indices:
        order = by_count if assignment.order == "frequency" else by_value
        rows, code = number_rows(rows, ["c", "missing", "infrequent"], order, store_rows), NUMBER
    return _replace_code(rows, f"IF(missing, {MISSING_CODE}, IF(infrequent, {INFREQUENT_CODE}, {code}))")


def apply_mapping(table_rows: DataFrame, spec: FitSpec, feature_index: int, mapping: Sequence[Sequence]) -> DataFrame:
    """Return the table of one column with the codes of `mapping`, whose items are pairs of text and code.

    Null, unless it is mapped, gets the code after the highest, or no code if `handleMissing` replaces its outputs.
    """
    (column,) = spec.get_inputs(feature_index)
    texts, codes = zip(*mapping, strict=True)
    pairs = pa.table({"mapped_text": pa.array(texts, pa.string()), "code": codes})
    if None in texts and spec.handle_missing != "category":
        raise InvalidParameterError(
            f"mapping gives null a code in {column.name!r}, which handleMissing={spec.handle_missing!r} would "
            "replace. Remove one of the two."
        )
    is_text = column.sql_type == "string"
    value = (
        spec.text_rules.format_normalized("mapped_text") if is_text else format_try_cast("mapped_text", column.sql_type)
    )
    mapped = create_from_arrow(table_rows.sparkSession, pairs).selectExpr("*", f"{value} AS value")
    for row in [] if is_text else mapped.where("mapped_text IS NOT NULL AND value IS NULL").take(1):
        raise InvalidParameterError(
            f"mapping lists {row.mapped_text!r}, but {column.name!r} holds {column.sql_type}. Correct the value."
        )
    key, text = format_feature_key(spec, ["value"]), column.format_as_text("value")
    mapped = mapped.selectExpr(f"{key} AS k", f"array({text}) AS mapped_v", "code").distinct()
    for row in mapped.groupBy("mapped_v").count().where("count > 1").take(1):
        raise InvalidParameterError(
            f"mapping gives the category {row.mapped_v[0]!r} of {column.name!r} several codes, under different "
            "spellings. List it once."
        )
    joined = table_rows.join(mapped, "k", "full")
    unmapped = joined.where("code IS NULL AND v[0] IS NOT NULL").selectExpr(f"string({column.parse_text('v[0]')})")
    if examples := [row[0] for row in unmapped.take(_MAX_REPORTED_CATEGORIES)]:
        raise InvalidParameterError(
            f"mapping has no code for {', '.join(map(repr, sorted(examples)))} in {column.name!r}. "
            "List every category of the training data."
        )
    statistics = f"coalesce(n, {StatisticsLayout.format_array('0D')}) AS n"
    filled = joined.selectExpr(f"{feature_index} AS c", "k", "coalesce(v, mapped_v) AS v", statistics, "code")
    null_code = max(codes) + 1 if spec.handle_missing == "category" else MISSING_CODE
    return _replace_code(filled, f"coalesce(code, {null_code})")


def extend_codes(
    table_rows: DataFrame, previous_tables: dict[int, CategoryTable], spec: FitSpec, growing_indices: list[int]
) -> DataFrame:
    """Return updated rows with the codes that their categories had in `previous_tables`.

    A new category joins the infrequent ones, if there are any. Otherwise it gets the next code in a feature of
    `growing_indices`, and no code in the others, whose outputs have no index for it.
    """
    width = StatisticsLayout.from_spec(spec).width
    previous = create_table_frame(table_rows.sparkSession, previous_tables.values())
    previous = previous.selectExpr("c", "k", "v AS previous_v", f"n[{CODE_INDEX}] AS code")
    # A category whose rows were all replaced keeps its code too.
    rows = table_rows.join(previous, ["c", "k"], "full").selectExpr(
        "c", "k", "coalesce(v, previous_v) AS v", f"coalesce(n, array_repeat(0D, {width})) AS n", "code"
    )
    is_missing = "false" if spec.handle_missing == "category" else _format_has_null(spec)
    rows = rows.withColumn("code", F.expr(f"IF({is_missing}, {MISSING_CODE}, code)"))
    order = ", ".join(f"{key} NULLS LAST" for key in _list_sort_keys(spec))
    number = f"row_number() OVER (PARTITION BY c, code ORDER BY {order}) - 1"
    new_codes = {
        index: f"{table.code_count} + {number}" if index in growing_indices else MISSING_CODE
        for index, table in previous_tables.items()
    } | {index: INFREQUENT_CODE for index, table in previous_tables.items() if table.has_infrequent}
    cases = " ".join(f"WHEN {index} THEN {code}" for index, code in new_codes.items())
    return _replace_code(rows, f"coalesce(code, CASE c {cases} END)")


def has_numeric_order(column: InputColumn) -> bool:
    """Return whether the text of the column's categories must be read as a number to sort them."""
    return is_numeric(column.sql_type) or column.sql_type == "timestamp"


def _replace_code(table_rows: DataFrame, code: str) -> DataFrame:
    return table_rows.selectExpr("c", "k", "v", f"{StatisticsLayout.format_with_code(code)} AS n")


def _format_has_null(spec: FitSpec) -> str:
    """`v` is padded with nulls to the width of the widest cross."""
    widths = sql.format_array(len(feature.input_indices) for feature in spec.features)
    return f"exists(slice(v, 1, {widths}[c]), x -> x IS NULL)"


def _list_sort_keys(spec: FitSpec) -> list[str]:
    """Return SQL that sorts each value of a category in the order of its type."""
    keys = []
    for position in range(max(1, *(len(feature.input_indices) for feature in spec.features))):
        columns = {
            index: column
            for index in range(len(spec.features))
            for column in spec.get_inputs(index)[position : position + 1]
        }
        numeric_indices = [index for index, column in columns.items() if has_numeric_order(column)]
        if binned_indices := [i for i, each in columns.items() if isinstance(each.derivation, Bins)]:
            lower_edge = f"try_cast(substring(substring_index(v[{position}], ',', 1), 2) AS double)"
            keys.append(f"IF(c {sql.format_call('IN', binned_indices)}, {lower_edge}, NULL)")
        if numeric_indices:
            # The decimal distinguishes neighbours that round to one double.
            casts = (f"try_cast(v[{position}] AS {sql_type})" for sql_type in ("double", "decimal(38,0)"))
            keys += [f"IF(c {sql.format_call('IN', numeric_indices)}, {cast}, NULL)" for cast in casts]
        keys.append(f"v[{position}]")
    return keys
