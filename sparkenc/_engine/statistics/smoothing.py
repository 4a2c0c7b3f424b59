"""`smoothing="auto"`: the variance within categories divided by the variance between them."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkenc._config.estimation import ESTIMATION
from sparkenc._engine.spark import sql
from sparkenc._engine.statistics.layout import StatisticsLayout

_MOMENTS = {
    "cardinality": "count(*)",
    "degrees_of_freedom": "sum(greatest(row_count - 1, 0))",
    "weight": "sum(weight)",
    "squared_weights": "sum(weight * weight)",
    "total": "sum(total)",
    "explained_squares": "sum(total * total / weight)",
    "squares": "sum(squares)",
}


def estimate_smoothing(table_rows: DataFrame, layout: StatisticsLayout, feature_count: int) -> list[list[list[float]]]:
    """Return the strength by feature, response and slot, from the unbiased estimators of Bühlmann and Straub."""
    structs = []
    for response_index, response in enumerate(layout.responses):
        center = sql.format_double(response.label.center - response.label.offset)
        for slot in range(layout.slot_count):
            weight = layout.format_sum(response.weight, slot)
            members = {
                "response": str(response_index),
                "slot": str(slot),
                "weight": weight,
                "total": f"{layout.format_sum(response.total, slot)} - {center} * {weight}",
                "row_count": layout.format_sum(response.row_count, slot),
                "squares": layout.format_sum(response.squares, slot),
            }
            structs.append(sql.format_call("struct", sql.format_aliases(members)))
    cells = table_rows.selectExpr("c", f"inline({sql.format_array(structs)})").where("weight > 0")
    default = ESTIMATION.current.default_smoothing_rows
    strengths = [[[default] * layout.slot_count for _ in layout.responses] for _ in range(feature_count)]
    for row in cells.groupBy("c", "response", "slot").agg(*map(F.expr, sql.format_aliases(_MOMENTS))).collect():
        strengths[row.c][row.response][row.slot] = _compute_variance_ratio(**{name: row[name] for name in _MOMENTS})
    return strengths


def _compute_variance_ratio(
    cardinality: int,
    degrees_of_freedom: float,
    weight: float,
    squared_weights: float,
    total: float,
    explained_squares: float,
    squares: float,
) -> float:
    thresholds = ESTIMATION.current
    if degrees_of_freedom < thresholds.min_degrees_of_freedom:
        return thresholds.default_smoothing_rows
    within_variance = max(squares - explained_squares, 0) / degrees_of_freedom
    excess_squares = explained_squares - total**2 / weight - (cardinality - 1) * within_variance
    if cardinality < 2 or excess_squares <= 0:
        return thresholds.max_smoothing_rows
    between_variance = excess_squares / (weight - squared_weights / weight)
    return min(max(within_variance / between_variance, thresholds.min_smoothing_rows), thresholds.max_smoothing_rows)
