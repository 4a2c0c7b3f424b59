"""A seeded subset of the generated cases on Spark, which must decide as the simulation does and leak nothing."""

import itertools

import numpy as np
import pytest
from pyspark.sql import functions as F

from sparkenc import MeanEncoder
from sparkenc._engine.identity.decision import Finding
from sparkenc.exceptions import LeakageError
from tests.engine.identity.generation import LABELS, OPERATIONS, SHAPES, generate_rows
from tests.engine.identity.leakage import assert_no_leak
from tests.engine.identity.simulation import SimulatedModel
from tests.frames import create_frame

CASES = list(itertools.product(SHAPES, LABELS))[::7]
OPERATIONS_PER_CASE = 2


def create_spark_rows(spark, rows):
    df = create_frame(spark, rows.astype({name: str for name in ["reference"] if name in rows}))
    truth = F.create_map(F.lit("origin"), F.col("origin").cast("double"), F.lit("label"), F.col("true_label"))
    return df.withColumn("truth", truth).drop("origin", "true_label")


@pytest.mark.parametrize(("shape", "label"), CASES)
def test_spark_decides_as_the_simulation_does(spark, shape, label):
    seed = CASES.index((shape, label))
    training = generate_rows(shape, label, seed)
    new_rows = generate_rows(shape, label, seed + 1000, 500, first_id=10**6, is_training=False)
    simulated = SimulatedModel.fit(training)
    training, new_rows = (rows.assign(true_label=rows["label"]) for rows in (training, new_rows))
    model = MeanEncoder(inputCol="shop").fit(create_spark_rows(spark, training))
    assert model.explain().settings.endswith(f"Row key: {simulated.row_key.describe()}.")
    for name in np.random.default_rng(seed).choice(list(OPERATIONS), OPERATIONS_PER_CASE, replace=False):
        rows = OPERATIONS[name][0](training, new_rows)
        expected, df = simulated.compare(rows).decide(), create_spark_rows(spark, rows)
        if expected in (Finding.REPEATED, Finding.UNIDENTIFIED):
            with pytest.raises(LeakageError, match=expected.value):
                model.transform(df)
            continue
        encoded = model.transform(df)
        assert expected.value in model.lastDecision
        if expected is not Finding.NEW:
            assert_no_leak(encoded)
