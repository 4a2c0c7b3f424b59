from pathlib import Path

import pytest

from sparkenc.cli.io.catalog import CatalogTable

ENCODE = "encode in.csv --encoder hashing --columns city --set numBuckets=2"


@pytest.fixture(autouse=True)
def database(local_spark, working_directory):
    Path("in.csv").write_text("city\nOslo\nLima\n")
    local_spark.sql(f"CREATE DATABASE shop LOCATION '{working_directory}/shop.db'")
    local_spark.sql("CREATE TABLE shop.t USING parquet AS SELECT 1 AS earlier")
    yield
    local_spark.sql("DROP DATABASE shop CASCADE")


def list_tables(spark):
    return [row.tableName for row in spark.sql("SHOW TABLES IN shop").collect() if not row.isTemporary]


def test_a_catalog_qualified_table_is_replaced_on_request(run_job, run_failing_job, spark):
    assert "--overwrite" in run_failing_job(f"{ENCODE} --output table:shop.t")
    run_job(f"{ENCODE} --output table:spark_catalog.shop.t --overwrite")
    assert sorted(row.city for row in spark.table("shop.t").collect()) == ["Lima", "Oslo"]
    assert list_tables(spark) == ["t"]


@pytest.mark.parametrize("failing_rename", [0, 1])
def test_a_failed_rename_leaves_the_earlier_table(run_failing_job, spark, monkeypatch, failing_rename):
    rename, calls = CatalogTable.rename, []

    def rename_or_fail(table, target):
        calls.append(table)
        if len(calls) == failing_rename + 1:
            raise OSError("The metastore is unavailable.")
        rename(table, target)

    monkeypatch.setattr(CatalogTable, "rename", rename_or_fail)
    Path("job.yaml").write_text("apply: [{input: in.csv, output: 'table:shop.created'}]")
    assert "metastore" in run_failing_job(f"{ENCODE} --config job.yaml --output table:spark_catalog.shop.t --overwrite")
    assert [row.earlier for row in spark.table("shop.t").collect()] == [1]
    assert list_tables(spark) == ["t"]


def test_tables_that_cannot_be_replaced_without_loss_are_rejected(run_failing_job, spark, tmp_path, read_files):
    spark.sql(f"CREATE TABLE shop.external USING parquet LOCATION '{tmp_path}/external' AS SELECT 'a' AS city")
    spark.sql("CREATE VIEW shop.view AS SELECT 1 AS earlier")
    Path("shop.db/t/_notes").mkdir()
    Path("shop.db/t/_notes/mine.txt").write_text("mine")
    expected = read_files()
    for source, output, message in [
        ("in.csv", "table:shop.external", "its type is external"),
        ("in.csv", "table:shop.view", "its type is view"),
        ("in.csv", "table:shop.t", "contains _notes/mine.txt"),
        ("table:shop.t", "table:spark_catalog.SHOP.T", "is an input"),
        ("table:shop.external", "external", "would change the input"),
        ("shop.db/t", "table:shop.t", "would change the input"),
    ]:
        assert message in run_failing_job(f"encode {source} --output {output} --overwrite")
    assert read_files() == expected
    assert list_tables(spark) == ["external", "t", "view"]
