"""The aggregation of prepared rows into counts and sums per category."""

from collections.abc import Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkenc._config.performance import PERFORMANCE
from sparkenc._engine.identity.folds import FOLD
from sparkenc._engine.schema.order import format_decayed
from sparkenc._engine.schema.spec import FitSpec, SupervisedSpec
from sparkenc._engine.spark import sql
from sparkenc._engine.statistics import explosion
from sparkenc._engine.statistics.layout import StatisticsLayout

_GROUP = "group_hash"


def aggregate_sums(
    prepared: DataFrame, spec: FitSpec, entries: Sequence[str] = (), row_hash: str | None = None
) -> DataFrame:
    """Return table rows, and further rows of the same aggregation that count the values of the long `entries`.

    Such a row has -1 minus the index of its entry as `c`, the value as `k` and the count alone in `n`. With
    `row_hash`, which needs a layout without folds, `k` is the checksum of the counted rows instead.
    Null entries are not counted.

    Each slot sums the other folds directly. If it subtracted a fold from the total, rounding would carry a row's
    own label into its value.
    """
    feature_count, layout = len(spec.features), StatisticsLayout.from_spec(spec)
    measures, folds = _format_measures(spec, layout), range(layout.slot_count - 1)
    carried = measures | ({FOLD: FOLD} if folds else {}) | ({"row_hash": row_hash} if row_hash else {})
    exploded = _explode_with_entries(prepared, spec, carried, entries)
    group_keys = [_GROUP, *explosion.list_category_columns(spec)]
    count, sums = "count(*)", [f"sum({name})" for name in measures]
    if folds and len(layout.sum_indices) > PERFORMANCE.current.max_sums_per_row:
        cell_sums = {"row_count": count} | dict(zip(measures, sums, strict=True))
        cells = exploded.groupBy(*group_keys, FOLD)
        exploded, count = cells.agg(*map(F.expr, sql.format_aliases(cell_sums))), "sum(row_count)"
        sums += [f"sum(IF({FOLD} = {fold}, 0D, {name}))" for fold in folds for name in measures]
    elif folds:  # Spark computes each fold's sum once, however many slots add it.
        by_fold = {name: [f"sum(IF({FOLD} = {fold}, {name}, 0D))" for fold in folds] for name in measures}
        sums = [" + ".join(terms) for terms in by_fold.values()]
        sums += [" + ".join(terms[:fold] + terms[fold + 1 :]) for fold in folds for terms in by_fold.values()]
    aggregates = {"n": layout.format_array(f"double({count})", sums)}
    aggregates |= {"checksum": sql.format_checksum("row_hash")} if row_hash else {}
    grouped = exploded.groupBy(*group_keys).agg(*map(F.expr, sql.format_aliases(aggregates)))
    columns = explosion.format_table_columns(spec) | {"n": "n"}
    if entries:
        value = "checksum" if row_hash else _GROUP
        counts = {"c": f"{feature_count - 1} - c", "k": value, "v": "array('')", "n": "slice(n, 1, 1)"}
        columns = {name: f"IF(c < {feature_count}, {columns[name]}, {counts[name]})" for name in columns}
    return grouped.selectExpr(*sql.format_aliases(columns))


def _explode_with_entries(
    prepared: DataFrame, spec: FitSpec, carried: dict[str, str], entries: Sequence[str]
) -> DataFrame:
    """Return exploded rows with `_GROUP`: the hash of a category, or the value of an entry, which so needs no field."""
    feature_count, group = len(spec.features), explosion.format_group_hash(spec)
    values = {f"entry{index}": f"bigint({entry})" for index, entry in enumerate(entries)}
    exploded = explosion.explode_categories(prepared, spec, carried, values)
    if entries:
        cases = " ".join(f"WHEN {index} THEN {name}" for index, name in enumerate(values, feature_count))
        exploded = exploded.where(f"c < {feature_count} OR CASE c {cases} END IS NOT NULL")
        group = f"IF(c < {feature_count}, {group}, CASE c {cases} END)"
    return exploded.selectExpr("*", f"{group} AS {_GROUP}")


def _format_measures(spec: FitSpec, layout: StatisticsLayout) -> dict[str, str]:
    if not isinstance(spec, SupervisedSpec):
        return {}
    span_end = max(spec.target.order_span, default=0)
    amounts = (format_decayed(spec.target, measure, span_end) for measure in layout.measures)
    return {f"m{index}": f"coalesce({amount}, 0D)" for index, amount in enumerate(amounts)}
