"""Helpers that create and collect small DataFrames."""

import contextlib
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa

from sparkenc._engine.spark.arrow import collect_arrow, create_from_arrow


def create_frame(spark, data=None, **columns):
    """Create a DataFrame from a pandas frame or from lists, through Arrow, which needs no Python worker."""
    table = pa.table(columns) if data is None else pa.Table.from_pandas(data, preserve_index=False)
    fields = [field.with_type(pa.string()) if field.type == pa.large_string() else field for field in table.schema]
    return create_from_arrow(spark, table.cast(pa.schema(fields)))


def collect_in_order(df):
    """Collect `df` as a pandas frame, in the order in which Spark returns its rows."""
    return collect_arrow(df).to_pandas()


def collect_sorted(df, sort_by="id"):
    """Collect `df` as a pandas frame sorted by the column `sort_by`, which must exist."""
    assert sort_by in df.columns, f"The sort column {sort_by!r} is not in {df.columns}. Use collect_in_order."
    return collect_in_order(df).sort_values(sort_by, ignore_index=True)


def collect_column(df, name, sort_by="id"):
    """Collect the column `name` as a list sorted by the column `sort_by`. `sort_by=None` keeps Spark's row order."""
    return (collect_in_order(df) if sort_by is None else collect_sorted(df, sort_by))[name].tolist()


def generate_rows(rows=300, levels=30, seed=0, first_id=0):
    """Generate rows with an id, two categories with nulls, a time with ties, a weight, a fold and a binary label."""
    random = np.random.default_rng(seed)
    city = ((levels + 1) ** random.random(rows) ** 1.5).astype(int) - 1  # `zipf` differs between NumPy versions.
    return pd.DataFrame(
        {
            "id": np.arange(rows) + first_id,
            "city": pd.Series([None if code == 2 else f"city{code}" for code in city], dtype=object),
            "shop": random.integers(0, 4, rows),
            "time": random.integers(0, rows // 2, rows),
            "weight": random.integers(0, 8, rows) / 2,
            "fold": random.integers(0, 3, rows),
            "label": (random.random(rows) < 0.25 + 0.15 * (city % 4)).astype(float),
        }
    )


def generate_noise_rows(rows=3000, levels=1000, seed=0, first_id=0):
    """Generate rows whose label is independent of every other column."""
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "id": np.arange(rows) + first_id,
            "c": random.integers(0, levels, rows).astype(str),
            "x": random.normal(size=rows),
            "kind": random.choice(["p", "q"], rows),
            "label": random.integers(0, 2, rows),
        }
    )


def generate_cardinality_rows(row_count):
    """Generate text columns whose cardinalities lie on each side of the limits of CategoricalEncoder's rules."""
    index = np.arange(row_count)
    columns = {"few": index % 20, "many": index % 21, "row": index, "device": index * 3 // 4, "same": 0 * index}
    label = np.random.default_rng(0).integers(0, 2, row_count)
    return pd.DataFrame(columns).astype(str).assign(flag=index % 3 == 0, code=index % 5, label=label)


def measure_leakage(df):
    """Return the absolute correlation of `c_mean` and `label`: on noise rows, 0.55 in sample and 0 out of fold."""
    rows = collect_in_order(df.select("c_mean", "label"))
    return abs(rows["c_mean"].corr(rows["label"]))


def generate_titanic_rows():
    """Generate sex and survival with the counts of Kaggle's Titanic training set."""
    counts = {("female", 1): 233, ("female", 0): 81, ("male", 1): 109, ("male", 0): 468}
    rows = [row for row, count in counts.items() for _ in range(count)]
    return pd.DataFrame(rows, columns=["Sex", "Survived"]).sample(frac=1, random_state=0, ignore_index=True)


@contextlib.contextmanager
def count_jobs(spark):
    """Yield a function that returns the number of jobs that the block started, on classic Spark."""
    group, context = uuid.uuid4().hex, spark.sparkContext
    context.setLocalProperty("spark.jobGroup.id", group)

    def get_job_count():
        context._jsc.sc().listenerBus().waitUntilEmpty()
        return len(context.statusTracker().getJobIdsForGroup(group))

    try:
        yield get_job_count
    finally:
        context.setLocalProperty("spark.jobGroup.id", None)
