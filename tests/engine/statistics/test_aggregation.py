import re
from unittest import mock

import pytest

from sparkenc import FrequencyEncoder, MeanEncoder
from sparkenc._engine.schema import rows
from sparkenc._engine.spark import sql
from sparkenc._engine.spark.plans import get_physical_plan
from sparkenc._engine.statistics import explosion, fitting
from tests.encoding import encode_counts
from tests.frames import collect_column, collect_in_order, create_frame


def test_hash_collision_triggers_rehash(spark, monkeypatch):
    category_hash = rows.format_category_hash
    monkeypatch.setattr(
        rows, "format_category_hash", lambda spec, value: category_hash(spec, value) if spec.salt else sql.format_hash()
    )
    assert encode_counts(create_frame(spark, c=["a", "b", "b"])) == [1, 2, 2]


@pytest.mark.parametrize(("type_name", "shuffled"), [("string", False), ("bigint", False), ("string", True)])
def test_wide_parquet_is_aggregated_in_column_groups_unless_shuffled(spark, tmp_path, monkeypatch, type_name, shuffled):
    names = [f"c{i}" for i in range(105)]
    values = [f"{'string' if i else type_name}(id % {i % 7 + 2}) AS {name}" for i, name in enumerate(names)]
    spark.range(40).selectExpr("id", *values, "id AS label").write.parquet(str(tmp_path / "rows"))
    df = spark.read.parquet(str(tmp_path / "rows"))
    monkeypatch.setattr(explosion, "union_all", union_all := mock.Mock(wraps=explosion.union_all))
    model = MeanEncoder(inputCols=names, smoothing=0).fit(df.repartition(2) if shuffled else df)
    assert union_all.called != shuffled
    for i in (0, 49, 50, 104):
        actual = sorted(tuple(row) for row in model.statistics(names[i]).select("mean", "count").collect())
        groups = [range(first, 40, i % 7 + 2) for first in range(i % 7 + 2)]
        assert actual == sorted((sum(group) / len(group), len(group)) for group in groups)


@pytest.mark.parametrize("names", [["a", "b"], ["a", "n"], ["tags"]])
def test_aggregation_plan_has_no_inferred_filter(spark, monkeypatch, names):
    df = spark.range(6).selectExpr("string(id % 2) AS a", "string(id) AS b", "id AS n")
    df = df.selectExpr("*", "array_repeat(a, int(n % 2)) AS tags")
    monkeypatch.setattr(fitting, "share_shuffle", share := mock.Mock(wraps=fitting.share_shuffle))
    model = FrequencyEncoder(inputCols=names).fit(df)
    assert not re.search(r"Filter .*size\(", get_physical_plan(share.call_args.args[0]))
    assert collect_column(model.statistics(names[0]), "count", sort_by=None) == [3, 3]


def test_columns_of_every_type_are_aggregated_together(spark):
    types = {"string": "id", "int": "id", "float": "id", "double": "id", "boolean": "id", "decimal(2,2)": "id / 4"}
    types |= dict.fromkeys(["date", "timestamp", "timestamp_ntz"], "date_add('1970-01-01', int(id))")
    values = [f"CAST({value} AS {type_name}) AS c{i}" for i, (type_name, value) in enumerate(types.items())]
    df = create_frame(spark, id=[0, 1, 1, None, None, None]).selectExpr(*values)
    model = FrequencyEncoder(inputCols=df.columns, crosses=[["c0", "c6"], ["c1", "c0"]], normalize=False).fit(df)
    actual = collect_in_order(model.transform(df).select(model.getOutputCols()))
    assert [sorted(actual[name]) for name in actual] == [[1, 2, 2, 3, 3, 3]] * 11
