import pytest

from sparkenc import LabelEncoder
from sparkenc._engine.statistics.codes import assign_codes
from sparkenc._engine.statistics.tables import create_table_frame
from tests.sessions import override_settings

NUMBER = "nullif(int(sqrt(pmod(hash(id), 400))) - 8, 3)"
VALUES = {
    "text": f"concat(IF(id % 2 = 0, 'é', 'Z'), {NUMBER})",
    "integer": f"{NUMBER} + IF(id % 2 = 0, 9007199254740993L, 0L)",
    "fraction": f"IF(id = 0, double('-inf'), {NUMBER} * 3e6D)",
    "amount": f"CAST({NUMBER} / 1e7 AS decimal(20,10))",
    "day": f"date_add('2020-01-01', {NUMBER})",
    "time": f"timestamp_seconds({NUMBER})",
    "price": f"{NUMBER} * 7.5D",
    "flag": f"{NUMBER} > 0",
}


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"order": "frequency", "minCount": 0.02},
        {"maxCategories": 6, "minCount": 3, "handleMissing": "null"},
    ],
)
def test_driver_and_cluster_assign_the_same_codes(spark, params):
    df = spark.range(300).selectExpr(*(f"{value} AS {name}" for name, value in VALUES.items()))
    encoder = LabelEncoder(inputCols=list(VALUES), crosses=[["flag", "fraction"]], numBins={"price": 8}, **params)
    statistics = encoder.fit(df)._statistics
    rows = create_table_frame(spark, statistics.tables.values())
    with override_settings(spark, {"spark.sql.shuffle.partitions": "5", "spark.sql.adaptive.enabled": "false"}):
        expected = assign_codes(rows, statistics.spec, statistics.code_assignment, 300, statistics.store_rows)
    assert sorted(rows.select("c", "k", "n").collect()) == sorted(expected.select("c", "k", "n").collect())
