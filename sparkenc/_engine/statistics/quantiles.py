"""Tables of quantiles. A slot holds its count and each quantile times that count, so the mean's formula applies."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkenc._config.estimation import ESTIMATION
from sparkenc._engine.identity.folds import FOLD
from sparkenc._engine.schema.rows import name_label_column
from sparkenc._engine.schema.spec import SupervisedSpec
from sparkenc._engine.spark import sql
from sparkenc._engine.statistics.explosion import explode_categories, group_categories, list_category_columns
from sparkenc._engine.statistics.layout import StatisticsLayout


def aggregate_quantiles(prepared: DataFrame, spec: SupervisedSpec, row_count: int) -> DataFrame:
    """Return table rows. The labels of many rows are binned on a logarithmic scale first."""
    thresholds, layout = ESTIMATION.current, StatisticsLayout.from_spec(spec)
    y, slots = name_label_column(0), range(layout.slot_count)
    distance = f"({y} - {sql.format_double(spec.target.labels[0].center)})"
    exponent = f"floor(log2(abs({distance})) * {thresholds.quantile_bins_per_doubling})"
    label_bin = f"coalesce(sign({distance}) * (2e5 + {exponent}), 0)"  # 2e5 makes the exponent of any double positive.
    carried = {"bin": y if row_count <= thresholds.max_exact_quantile_rows else label_bin, "y": y}
    exploded = explode_categories(prepared, spec, carried | ({FOLD: FOLD} if len(slots) > 1 else {}))
    category_columns = list_category_columns(spec)
    visible_labels = ["y", *(f"IF({FOLD} = {fold}, NULL, y)" for fold in slots[:-1])]
    # A bin stands for the lowest label in it that is visible to the slot, so a discrete label stays exact.
    per_slot = [f"{f}({label}) AS {f}{slot}" for slot, label in enumerate(visible_labels) for f in ("count", "min")]
    bins = exploded.groupBy(*category_columns, "bin").agg(F.expr("count(*) AS size"), *map(F.expr, per_slot))
    window = f"OVER (PARTITION BY {', '.join(category_columns)} ORDER BY bin ROWS BETWEEN UNBOUNDED PRECEDING AND"
    cumulative_counts = [f"sum(count{slot}) {window} CURRENT ROW) AS cumulative{slot}" for slot in slots]
    total_counts = [f"sum(count{slot}) {window} UNBOUNDED FOLLOWING) AS total{slot}" for slot in slots]
    sums = []
    for slot in slots:
        count = f"double(max(total{slot}))"
        sums += [count, *(f"coalesce({count} * {_format_quantile(q, slot)}, 0D)" for q in spec.target.quantiles)]
    ranked_bins = bins.selectExpr("*", *cumulative_counts, *total_counts)
    return group_categories(ranked_bins, spec, layout.format_array("double(sum(size))", sums))


def _format_quantile(quantile: float, slot: int) -> str:
    """Interpolate linearly between the two labels around the rank, as NumPy and pandas do."""
    rank = f"{sql.format_double(quantile)} * (total{slot} - 1)"
    low, high = (f"min(IF(cumulative{slot} > {end}({rank}), min{slot}, NULL))" for end in ("floor", "ceil"))
    return f"({low} + ({high} - {low}) * max({rank} - floor({rank})))"
