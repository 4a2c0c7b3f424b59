"""Time RandomEffectEncoder as a multiple of MeanEncoder, and check its outputs.

python -m benchmarks.effects [text] [integer] [small] [--rows N]
"""

import numpy as np
from pyspark.sql import functions as F

from benchmarks.harness import Implementation, build_fit_transform, compare_implementations, evaluate_frame, run_cases
from benchmarks.workload import INTEGER, SMALL, SMALL_ROW_COUNT, TEXT
from sparkenc import MeanEncoder, RandomEffectEncoder

MAX_COST = 6
MAX_EFFECT_ERROR = 4e-3
"""The root mean square over rows that the default `tol` allows for a binary label."""


def measure_effect_error(model, df, name):
    """Return how far the effects of one column are from their ridge solution given the other columns' effects."""
    residual = F.col("label") - model.intercept - F.col("effect_total")
    encoded = model.transform(df, {model.applyAs: "new"})
    categories = encoded.groupBy(name, f"{name}_effect").agg(F.count("*").alias("n"), F.sum(residual).alias("total"))
    penalty = model.penalties[name]
    error = (F.col("total") - penalty * F.col(f"{name}_effect")) / (F.col("n") + penalty)
    return np.sqrt(categories.select(F.sum(F.col("n") * error**2) / F.sum("n")).first()[0])


def time_workload(title, workload, frames, options):
    def fit_effects(df):
        model = RandomEffectEncoder(inputCols=workload.columns).fit(df)
        evaluate_frame(model.transform(df))
        return model

    implementations = [
        Implementation("MeanEncoder", build_fit_transform(MeanEncoder(inputCols=workload.columns))),
        Implementation("RandomEffectEncoder", fit_effects, max_cost=MAX_COST),
    ]
    if model := compare_implementations(title, implementations, *frames, options).get("RandomEffectEncoder"):
        error = max(measure_effect_error(model, frames[0], name) for name in workload.columns[::3])
        print(f"  {model.numIterations} iterations, error of the effects {error:.1e}")
        assert model.converged and error < MAX_EFFECT_ERROR


CASES = {
    "text": lambda options: time_workload("Text keys", TEXT, TEXT.read_with_warm_up(options.rows), options),
    "integer": lambda options: time_workload("Integer keys", INTEGER, INTEGER.read_with_warm_up(options.rows), options),
    "small": lambda options: time_workload("Few rows", SMALL, [SMALL.read_frame(SMALL_ROW_COUNT)] * 2, options),
}

if __name__ == "__main__":
    run_cases(CASES, __doc__, 5_000_000)
