import numpy as np
import pandas as pd
from pyspark.ml.classification import GBTClassifier
from pyspark.ml.feature import VectorAssembler
from pytest import approx

from sparkenc import CategoricalEncoder, MeanEncoder
from tests.contract.cases import CASES
from tests.encoding import get_selected_encodings
from tests.frames import (
    collect_column,
    count_jobs,
    create_frame,
    generate_cardinality_rows,
    generate_noise_rows,
    generate_rows,
    measure_leakage,
)


def test_values_equal_those_of_selected_encoders(spark):
    df = create_frame(spark, generate_rows(1200, 60))
    model = CategoricalEncoder(orderCol="time").fit(df)
    single_encoder = MeanEncoder(inputCol="city", method="expanding", orderCol="time").fit(df)
    actual = collect_column(model.transform(df), "city_mean")
    assert actual == approx(collect_column(single_encoder.transform(df), "city_mean"))
    assert model.getOutputCols() == ["city_mean", "city_label", "city_freq"]


def test_label_codes_are_unchanged_when_folds_are_recomputed(spark):
    df = create_frame(spark, generate_noise_rows())
    model = CategoricalEncoder(inputCols=["c"]).fit(df).setApplyAs("training")
    part = df.where("c > '3'")
    recounted = model.transform(part.drop("id"))
    assert measure_leakage(recounted) < 0.08 and recounted.columns[-3:] == model.getOutputCols()
    actual = sorted(collect_column(recounted, "c_label", sort_by=None))
    assert actual == sorted(collect_column(model.transform(part), "c_label"))


def test_encodings_override_rules_and_features_col_is_assembled(spark):
    df = create_frame(spark, generate_cardinality_rows(100)).withColumnRenamed("code", "co.de")
    encodings = {"few": "skip", "many": ["mean", "binary"], "device": "skip", "row": "frequency"}
    model = CategoricalEncoder(encodings=encodings, featuresCol="features", numericCols=["co.de"]).fit(df)
    assert get_selected_encodings(model) == {
        "many": "mean+binary",
        "row": "frequency",
        "flag": "onehot",
        "few": "",
        "device": "",
        "same": "",
    }
    row = model.transform(df).orderBy("row").take(3)[2]
    assert list(row.features) == [*(row[name] for name in model.getOutputCols()), row["co.de"]]
    assert len(row) == len(df.columns) + len(model.getOutputCols()) + 1


def test_explanation_html_escapes_column_names(spark):
    explanation = CategoricalEncoder().fit(create_frame(spark, c=["a", "b"]).toDF("<b>")).explain()
    assert "&lt;b&gt;" in explanation._repr_html_() and "<b>" in str(explanation)


def test_default_gbt_fits_output_of_every_encoder(spark):
    df = create_frame(spark, generate_rows(400, 40).assign(city=lambda d: (d["id"] % 40).astype(str)))
    for name, encoder in CASES.items():
        model = encoder.fit(df)
        assembled = VectorAssembler(inputCols=model.getOutputCols(), outputCol="features").transform(
            model.transform(df)
        )
        assert GBTClassifier(maxIter=1, maxDepth=2).fit(assembled).totalNumNodes > 1, name


def test_job_count_is_independent_of_column_count(spark):
    data, counts = pd.DataFrame({f"c{i}": (np.arange(1200) % (i + 22)).astype(str) for i in range(24)}), []
    for width in (2, 24):
        df = create_frame(spark, data.iloc[:, :width].assign(id=range(1200), label=np.arange(1200) % 2))
        with count_jobs(spark) as get_job_count:
            CategoricalEncoder().fit(df).transform(df).collect()
            counts.append(get_job_count())
    assert counts[0] == counts[1]
