import subprocess
import sys
from types import SimpleNamespace

import pandas as pd
import pytest

from sparkenc.cli.main import main
from sparkenc.cli.options.job import Job
from sparkenc.cli.spark.session import Session


@pytest.mark.parametrize(
    ("master", "default_file_system", "expected"),
    [
        ("local[2]", "file:///", True),
        ("local[*]", "dbfs:///", False),
        ("local[*, 4]", "file:///", False),
        ("local-cluster[2,1,1024]", "file:///", False),
        ("yarn", "file:///", False),
    ],
)
def test_paths_are_local_only_with_a_local_master_and_file_system(spark, master, default_file_system, expected):
    session = Session(Job("encode"))
    session.spark = SimpleNamespace(sparkContext=SimpleNamespace(master=master))
    session.hadoop_configuration = {"fs.defaultFS": default_file_system}
    assert session.defaults_to_local_paths is expected


def test_storage_settings_of_the_session_are_used(run_job, spark, tmp_path):
    (tmp_path / "in.csv").write_text("city\nOslo\nLima\n")
    key = "fs.viewfs.mounttable.sparkenc-test.link./data"
    spark.conf.set(key, tmp_path.as_uri())
    try:
        root = "viewfs://sparkenc-test/data"
        (tmp_path / "out.csv").write_text("earlier")
        run_job(f"encode {root}/in.csv --encoder label --columns city --output {root}/out.csv --overwrite")
    finally:
        spark.conf.unset(key)
    assert pd.read_csv("out.csv")["city_label"].tolist() == [1, 0]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "out.csv"]


def test_a_table_job_runs_on_every_kind_of_session(spark, capsys):
    spark.sql("CREATE TABLE cli_input USING parquet AS SELECT * FROM VALUES ('b'), ('a') AS rows(city)")
    command = ["encode", "table:cli_input", "--encoder", "label", "--columns", "city", "--output", "table:cli_output"]
    try:
        assert main(command) == 0, capsys.readouterr().err
        assert main([*command, "--overwrite", "--set", "outputCol=code"]) == 0, capsys.readouterr().err
        assert sorted(map(tuple, spark.table("cli_output").select("city", "code").collect())) == [("a", 0), ("b", 1)]
    finally:
        spark.sql("DROP TABLE cli_input")
        spark.sql("DROP TABLE IF EXISTS cli_output")


def test_a_connect_job_imports_nothing_that_pyspark_client_lacks(monkeypatch):
    monkeypatch.setenv("SPARK_REMOTE", "sc://127.0.0.1:1")
    script = """
import sys, pyspark
del pyspark.SparkContext
sys.modules["pyspark.java_gateway"] = None
from sparkenc.cli.commands.context import Job, Session
Session(Job("encode")).cancel_jobs()
"""
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
