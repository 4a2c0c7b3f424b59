import shutil

import pandas as pd
import pytest
from pytest import approx

import sparkenc
from sparkenc import BinaryEncoder, FrequencyEncoder, LabelEncoder, MeanEncoder, OneHotEncoder, QuantileEncoder
from tests.frames import collect_sorted, create_frame, generate_noise_rows, generate_rows, measure_leakage


@pytest.mark.parametrize(
    "encoder",
    [
        FrequencyEncoder(inputCol="city", crosses=[["city", "shop"]], minCount=3),
        MeanEncoder(inputCol="city", weightCol="weight", smoothing="auto", stats=["mean", "std"]),
        MeanEncoder(inputCol="city", orderCol="time", halfLife=50),
    ],
    ids=["frequency", "kfold", "half life"],
)
def test_update_equals_fit_on_all_rows(spark, encoder, tmp_path):
    old, batch = generate_rows(), generate_rows(200, 50, seed=1, first_id=300).assign(time=lambda d: d["time"] + 150)
    create_frame(spark, old).write.parquet(str(tmp_path / "old"))
    encoder.fit(spark.read.parquet(str(tmp_path / "old"))).save(tmp_path / "model")
    shutil.rmtree(tmp_path / "old")
    loaded = sparkenc.load(tmp_path / "model")
    all_rows = create_frame(spark, pd.concat([old, batch]))
    new = create_frame(spark, generate_rows(60, 70, seed=2)[["id", "city", "shop"]])
    before = collect_sorted(loaded.transform(new))
    updated, refitted = loaded.update(create_frame(spark, batch)), encoder.fit(all_rows)
    for df in (new, all_rows):
        actual, expected = (collect_sorted(m.transform(df))[m.getOutputCols()].to_numpy() for m in (updated, refitted))
        assert actual == approx(expected, abs=1e-9)
    assert collect_sorted(loaded.transform(new)).equals(before)


@pytest.mark.parametrize("columns", [["id", "c", "label"], ["c", "label"]])
def test_updated_model_encodes_every_batch_out_of_fold(spark, columns):
    old, batch = (
        create_frame(spark, generate_noise_rows(seed=seed, levels=2000, first_id=3000 * seed)[columns])
        for seed in (0, 1)
    )
    model = MeanEncoder(inputCol="c").fit(old).update(batch)
    assert [measure_leakage(model.transform(df)) < 0.08 for df in (old, batch, old.union(batch))] == [True] * 3


def test_update_rejects_new_class_and_missing_row_key(spark):
    model = MeanEncoder(inputCol="c", prior=0.5).fit(create_frame(spark, id=[1, 2], c=["a", "b"], label=["no", "yes"]))
    with pytest.raises(ValueError, match="new class 'maybe'"):
        model.update(create_frame(spark, id=[3], c=["a"], label=["maybe"]))
    with pytest.raises(ValueError, match="names the column 'id'"):
        model.update(create_frame(spark, c=["a"], label=["no"]))


@pytest.mark.parametrize(
    "encoder", [FrequencyEncoder(normalize=False), LabelEncoder(), MeanEncoder(stats=["count"])], ids=repr
)
def test_batch_that_model_holds_is_counted_once(spark, encoder, caplog):
    first, second = (create_frame(spark, generate_rows(60, first_id=first_id)) for first_id in (0, 60))
    model = encoder.setInputCol("shop").fit(first).update(second).update(second).update(first)
    assert sum(row["count"] for row in model.statistics("shop").collect()) == 120
    assert caplog.text.count("already holds this batch") == 2


def test_rows_with_other_labels_and_replace_without_order_raise(spark):
    rows = generate_rows(60)
    model = MeanEncoder(inputCol="shop").fit(create_frame(spark, rows))
    with pytest.raises(ValueError, match=r"with other labels.*fit again"):
        model.update(create_frame(spark, rows.assign(label=1 - rows["label"])))
    with pytest.raises(ValueError, match="replace=True needs a model that keeps periods"):
        model.update(create_frame(spark, rows), replace=True)


@pytest.mark.parametrize(
    ("encoder", "expected"),
    [
        (LabelEncoder(), [[3], [0], [1], [2], [4], [5]]),
        (LabelEncoder(minCount=2), [[1], [0], [1], [1], [1], [2]]),
        (LabelEncoder(mapping=["d", "c", "b"]), [[3], [2], [1], [0], [3], [3]]),
        (OneHotEncoder(), [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0, 0], [0, 0, 0]]),
        (BinaryEncoder(), [[0, 0], [0, 1], [1, 0], [1, 1], [0, 0], [0, 0]]),
    ],
    ids=["label", "infrequent", "mapping", "onehot", "binary"],
)
def test_existing_codes_and_output_columns_stay(spark, encoder, expected, tmp_path):
    model = encoder.setInputCol("c").fit(create_frame(spark, c=list("bbcd")))
    model.update(create_frame(spark, c=list("eeaacc"))).save(tmp_path)
    rows = pd.DataFrame({"id": range(6), "c": list("abcdez")})
    actual = collect_sorted(sparkenc.load(tmp_path).transform(create_frame(spark, rows)))
    assert list(actual)[2:] == model.getOutputCols() and actual.iloc[:, 2:].to_numpy().tolist() == expected
    assert sparkenc.local.load(tmp_path).transform(rows).iloc[:, 2:].to_numpy().tolist() == expected


def test_combined_model_refuses_update_of_quantiles(spark):
    df = create_frame(spark, generate_rows(60))
    with pytest.raises(TypeError, match="QuantileEncoderModel cannot be updated"):
        sparkenc.combine([QuantileEncoder(inputCol="shop").fit(df)]).update(df)
