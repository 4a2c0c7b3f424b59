import json
import os
import subprocess
import sys

import numpy as np
import pytest
from pyspark.ml import Pipeline
from pyspark.ml.classification import LogisticRegression
from pyspark.sql import DataFrameWriter
from pytest import approx

import sparkenc
from sparkenc import CategoricalEncoder, FrequencyEncoder, LabelEncoder, MeanEncoder, MeanEncoderModel
from sparkenc._config.performance import PERFORMANCE
from tests.frames import collect_column, collect_sorted, create_frame, generate_rows


@pytest.fixture(scope="module")
def df(spark):
    return create_frame(spark, generate_rows())


@pytest.fixture(scope="module")
def model(df):
    return MeanEncoder(inputCol="city").fit(df)


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "model")
    return tmp_path / "model"


def test_second_save_requires_overwrite(model, path):
    with pytest.raises(FileExistsError, match="overwrite"):
        model.save(path)


def test_interrupted_overwrite_leaves_complete_model(spark, df, path, monkeypatch):
    """`save` has no cleanup handler, so SIGKILL leaves the same state."""
    writer, other, loaded_outputs = type(df.write), FrequencyEncoder(inputCol="shop").fit(df), []
    assert issubclass(writer, DataFrameWriter)
    for successful_writes in range(6):
        calls = iter(range(successful_writes))

        def interrupt_after(original_write, calls=calls):
            def write(self, target, *arguments, **options):
                original_write(self, target, *arguments, **options)
                if next(calls, None) is None:
                    if "metadata" not in target:  # Simulate a partly written file.
                        for part in (p for p in os.scandir(target) if p.name.startswith("part") and "/b/" in target):
                            os.truncate(part.path, 10)
                    raise KeyboardInterrupt

            return write

        with monkeypatch.context() as patch:
            patch.setattr(writer, "text", interrupt_after(writer.text))
            patch.setattr(writer, "parquet", interrupt_after(writer.parquet))
            with pytest.raises(KeyboardInterrupt):
                other.write().overwrite().save(path)
        loaded_outputs.append(sparkenc.load(path).getOutputCols())
        assert sparkenc.local.load(path).outputCols == loaded_outputs[-1]
        if loaded_outputs[-1] == ["shop_freq"]:
            break
    assert loaded_outputs == [["city_mean"]] * 3 + [["shop_freq"]]


def test_distributed_model_overwrites_its_source_path(df, model, path, override_thresholds):
    override_thresholds(PERFORMANCE, max_driver_bytes=3200)
    loaded = MeanEncoderModel.load(str(path))
    assert loaded._statistics.tables[0].distributed_rows is not None
    loaded.write().overwrite().save(path)
    for reloaded in (loaded, sparkenc.load(path)):
        actual = collect_column(reloaded.transform(df), "city_mean")
        assert actual == approx(collect_column(model.transform(df), "city_mean"))


@pytest.mark.parametrize(
    ("part", "load"),
    [
        ("manifest", sparkenc.load),
        ("manifest", sparkenc.local.load),
        ("0/statistics", sparkenc.load),
        ("0/signatures", sparkenc.load),
        ("0/values", sparkenc.local.load),
    ],
)
def test_truncated_file_raises_with_path(path, part, load):
    (file,) = (path / "a" / part).glob("part-*")
    for corrupt_file in (lambda: os.truncate(file, file.stat().st_size // 2), file.unlink):
        corrupt_file()
        with pytest.raises(
            ValueError, match=f"{path}.*{part.split('/')[-1]}'? is missing or truncated|expected \\d+ rows"
        ):
            load(path)


@pytest.mark.parametrize("load", [sparkenc.load, sparkenc.local.load])
def test_newer_format_and_missing_model_raise(path, load):
    (file,) = path.glob("a/manifest/part-*")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"sparkenc": 99}))
    file.with_name(f".{file.name}.crc").unlink()
    with pytest.raises(ValueError, match=r"format 99.*Upgrade sparkenc"):
        load(path)
    with pytest.raises(FileNotFoundError, match="no model at"):
        load(path / "absent")


def test_loading_as_another_class_raises(path):
    with pytest.raises(TypeError, match="holds a MeanEncoderModel, not a LabelEncoderModel"):
        sparkenc.LabelEncoderModel.load(str(path))


def test_combined_models_keep_notes_and_score_without_spark_or_java(df, model, tmp_path):
    combined = sparkenc.combine([model, LabelEncoder(inputCol="shop", mapping={3: 0, 2: 1, 1: 2, 0: 7}).fit(df)])
    combined.notes["day"] = "Monday"
    combined.save(tmp_path / "both")
    loaded = sparkenc.load(tmp_path / "both")
    assert loaded.notes == {"day": "Monday"} and collect_sorted(loaded.transform(df)).equals(
        collect_sorted(combined.transform(df))
    )
    script = (
        "import sys; sys.modules['pyspark'] = None; import sparkenc.local;"
        "print(sparkenc.local.load(sys.argv[1]).transform_row({'city': 'x', 'shop': 0}))"
    )
    stdout = subprocess.check_output([sys.executable, "-c", script, tmp_path / "both"], env={"PATH": ""}, text=True)
    assert f"'city_mean': {generate_rows()['label'].mean()}, 'shop_label': 7" in stdout


def test_mlflow_logs_and_loads_a_pipeline(df, tmp_path, monkeypatch):
    import mlflow

    monkeypatch.chdir(tmp_path)
    mlflow.set_tracking_uri(f"sqlite:///{tmp_path}/mlflow.db")
    encoder = CategoricalEncoder(inputCols=["city", "shop"], modelType="linear", featuresCol="features")
    model = Pipeline(stages=[encoder, LogisticRegression(maxIter=3)]).fit(df)
    with mlflow.start_run():
        logged = mlflow.spark.log_model(model, "model", pip_requirements=["pyspark"], dfs_tmpdir=str(tmp_path / "dfs"))
    loaded = mlflow.spark.load_model(logged.model_uri, dfs_tmpdir=str(tmp_path / "dfs"))
    before, after = ([row.probability[1] for row in sorted(m.transform(df).collect())] for m in (model, loaded))
    assert before == after and np.std(before) > 0
    new = generate_rows(20, seed=3)[["city", "shop"]].dropna()
    served = mlflow.pyfunc.load_model(logged.model_uri).predict(new)
    assert list(served) == [row.prediction for row in model.transform(create_frame(df.sparkSession, new)).collect()]
