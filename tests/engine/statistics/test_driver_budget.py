"""The driver's budget for statistics tables counts bytes."""

import pytest

from sparkenc import FrequencyEncoder
from sparkenc._config.performance import PERFORMANCE
from tests.frames import collect_in_order


@pytest.mark.parametrize(("category_bytes", "is_distributed"), [(10, False), (10_000, True)])
def test_table_of_long_categories_stays_distributed(spark, tmp_path, category_bytes, is_distributed):
    df = spark.range(600).selectExpr(f"lpad(string(id % 300), {category_bytes}, '0') AS c")
    with PERFORMANCE.override(max_driver_bytes=1_000_000):
        model = FrequencyEncoder(inputCol="c", normalize=False, stateDir=str(tmp_path)).fit(df)
    assert any(tmp_path.iterdir()) == is_distributed
    assert collect_in_order(model.transform(df).select("c_freq"))["c_freq"].tolist() == [2] * 600
