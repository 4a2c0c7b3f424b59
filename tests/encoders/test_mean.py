"""MeanEncoder against a naive reference and other libraries."""

import numpy as np
import pandas as pd
import pytest
from pyspark.sql import functions as F
from pytest import approx

from sparkenc import MeanEncoder
from tests import reference
from tests.encoding import encode_in_order, encode_sorted
from tests.frames import collect_column, collect_sorted, create_frame, generate_rows, generate_titanic_rows


@pytest.mark.parametrize(
    ("method", "smoothing", "prior", "weighted"),
    [
        ("kfold", 0, None, False),
        ("kfold", 2.5, None, True),
        ("kfold", "auto", None, False),
        ("kfold", "auto", 0.3, True),
        ("expanding", 0, None, True),
        ("expanding", "auto", None, False),
        ("loo", 1, None, True),
        ("plain", 0.7, None, False),
    ],
)
def test_values_equal_naive_reference(spark, method, smoothing, prior, weighted):
    train, new = generate_rows(150, seed=len(method) + weighted), generate_rows(40, 40, seed=99, first_id=1000)
    train["label"] = (train["label"] + train["shop"] / 3 + train["id"] % 7 / 5).mask(train["id"] % 11 == 0)
    split_params = {"kfold": {"foldCol": "fold"}, "expanding": {"orderCol": "time"}}.get(method, {})
    encoder = MeanEncoder(
        inputCol="city", crosses=[["city", "shop"]], method=method, smoothing=smoothing, **split_params
    )
    model = encoder.setParams(prior=prior, weightCol="weight" if weighted else None).fit(create_frame(spark, train))
    for rows, reference_method in [(train, method.replace("plain", "new")), (new.assign(time=1000), "new")]:
        actual = collect_sorted(model.transform(create_frame(spark, rows)))
        for name, columns in [("city_mean", ["city"]), ("city_shop_mean", ["city", "shop"])]:
            expected = reference.compute_means(train, rows, columns, reference_method, smoothing, prior, weighted)
            assert actual[name].tolist() == approx(expected, abs=1e-9)


@pytest.mark.parametrize("smooth", [0.0, 5.0])
@pytest.mark.parametrize("classes", [2, 3])
def test_kfold_equals_scikit_learn_given_same_folds(spark, smooth, classes):
    from sklearn.model_selection import StratifiedKFold
    from sklearn.preprocessing import TargetEncoder

    data = generate_rows().assign(city=lambda d: d["city"].fillna("none"))
    data["label"] = [f"class{n}" for n in (data["label"].astype(int) + data["shop"]) % classes]
    splitter = StratifiedKFold(5)
    for fold, (_, held_out) in enumerate(splitter.split(data, data["label"])):
        data.loc[held_out, "fold"] = fold
    expected = TargetEncoder(smooth=smooth, cv=splitter).fit_transform(data[["city"]], data["label"])
    df = create_frame(spark, data)
    model = MeanEncoder(inputCol="city", foldCol="fold", smoothing=smooth).fit(df)
    assert model.getOutputCols() == (["city_mean"] if classes == 2 else [f"city_mean_class{n}" for n in range(3)])
    assert collect_sorted(model.transform(df))[model.getOutputCols()].to_numpy() == approx(expected, abs=1e-9)


def test_plain_equals_spark_target_encoder(spark):
    from pyspark.ml.feature import TargetEncoder

    df = create_frame(spark, generate_rows())
    expected = TargetEncoder(inputCol="shop", outputCol="expected", smoothing=3.0).fit(df).transform(df)
    actual = encode_sorted(df, inputCol="shop", method="plain", smoothing=3)
    assert actual == approx(collect_column(expected, "expected"), abs=1e-09)


def test_sigmoid_blending_equals_category_encoders(spark):
    from category_encoders import TargetEncoder

    data = generate_rows().fillna("none")
    expected = TargetEncoder(cols=["city"], min_samples_leaf=8, smoothing=3).fit_transform(
        data[["city"]], data["label"]
    )
    params = {"blending": "sigmoid", "inflectionPoint": 8, "smoothing": 3}
    actual = encode_sorted(create_frame(spark, data), inputCol="city", method="plain", **params)
    assert actual == approx(expected["city"].tolist())


@pytest.mark.parametrize(("labels", "expected"), [([1, 0, 1, 0], [0.5] * 4), ([100, 0, 0, 0], [0, 0, 50, 50])])
def test_prior_excludes_own_fold(spark, labels, expected):
    assert encode_in_order(create_frame(spark, c=list("abcd"), label=labels, f=[0, 0, 1, 1]), foldCol="f") == expected


def test_titanic_values_equal_closed_form(spark):
    data = generate_titanic_rows().rename_axis("id").reset_index()
    df, male = create_frame(spark, data), (data["Sex"] == "male").to_numpy()
    params = {"inputCol": "Sex", "labelCol": "Survived"}
    assert encode_sorted(df, method="plain", **params) == approx(np.where(male, 109 / 577, 233 / 314))
    assert np.array(encode_sorted(df, method="plain", **params, smoothing=0.7))[male] == approx(
        (109 + 0.7 * 342 / 891) / 577.7
    )
    by_sex = data.groupby("Sex")["Survived"]
    expected = (by_sex.cumsum() - data["Survived"]) / (by_sex.cumcount() + 1)
    assert encode_sorted(df, orderCol="id", smoothing=1, prior=0, **params) == approx(expected.tolist())


def test_null_is_a_category_and_unseen_gets_prior(spark):
    train = create_frame(spark, c=["a", "a", None, None], label=[1, 0, 1, 1])
    assert encode_in_order(train, create_frame(spark, c=["a", None, "z"])) == [0.5, 1.0, 0.75]


def test_integer_label_is_numeric_unless_target_type_is_multiclass(spark):
    df = create_frame(spark, c=["a"] * 41, label=list(range(41)))
    assert encode_in_order(df, create_frame(spark, c=["a"])) == [20]
    assert len(MeanEncoder(inputCol="c", targetType="multiclass").fit(df).getOutputCols()) == 41


def test_positive_label_defaults_to_last_class_in_sort_order(spark):
    df = create_frame(spark, c=["a"] * 4, label=["no", "it's ${yes}", "no", "no"])
    assert encode_in_order(df, method="plain") == [0.75] * 4
    assert encode_in_order(df, method="plain", positiveLabel="it's ${yes}") == [0.25] * 4


def test_weight_col_weights_the_mean(spark):
    df = create_frame(spark, c=["a", "a"], label=[True, False], w=[3, 1])
    assert encode_in_order(df, create_frame(spark, c=["a"]), weightCol="w", prior=0.5) == [0.75]


@pytest.mark.parametrize("method", ["kfold", "expanding"])
def test_categories_shrink_toward_parent_mean(spark, method):
    def add_parent_columns(data):
        return data.assign(region=data["city"].str[-1:].fillna("none"), country=lambda d: d["region"] < "4")

    train, new = add_parent_columns(generate_rows(150)), add_parent_columns(generate_rows(40, 60, seed=5, first_id=500))
    split_params = {"foldCol": "fold"} if method == "kfold" else {"orderCol": "time"}
    model = MeanEncoder(inputCol="city", parents={"city": ["region", "country"]}, **split_params).fit(
        create_frame(spark, train)
    )
    for rows, reference_method in [(train, method), (new.assign(time=1000), "new")]:
        expected = reference.compute_means(train, rows, ["city"], reference_method, parents=["region", "country"])
        assert collect_column(model.transform(create_frame(spark, rows)), "city_mean") == approx(expected)


def test_multiple_labels_equal_separate_fits(spark):
    data = generate_rows().assign(spend=lambda d: (d["time"] * 1.5).mask(d["id"] % 5 == 0))
    df = create_frame(spark, data)
    both = collect_sorted(MeanEncoder(inputCol="city", labelCols=["label", "spend"]).fit(df).transform(df))
    for label in ("label", "spend"):
        actual = both[f"city_mean_{label}"].tolist()
        assert actual == approx(encode_sorted(df, inputCol="city", labelCol=label, smoothing=5))


def test_std_and_count_are_out_of_fold_for_large_labels(spark):
    data = generate_rows().assign(label=lambda d: 1e9 + d["time"] / 8)
    encoder = MeanEncoder(inputCol="shop", foldCol="fold", smoothing=0, stats=["mean", "std", "count"])
    actual = collect_sorted(encoder.fit(create_frame(spark, data)).transform(create_frame(spark, data)))
    for row in actual.head(20).itertuples():
        visible_rows = data["label"][(data["shop"] == row.shop) & (data["fold"] != row.fold)]
        assert (row.shop_std, row.shop_count) == approx((visible_rows.std(ddof=0), len(visible_rows)))


def test_noise_is_seeded_bounded_and_only_on_training_rows(spark):
    df, new = create_frame(spark, generate_rows()), create_frame(spark, shop=[0, 1])
    params = {"inputCol": "shop", "foldCol": "fold"}
    noisy = encode_sorted(df, noise=0.1, **params)
    offsets = np.subtract(noisy, encode_sorted(df, **params))
    assert 0.09 < abs(offsets).max() <= 0.1 and abs(offsets.mean()) < 0.02 and len(set(noisy)) == 300
    assert encode_sorted(df.repartition(3), noise=0.1, **params) == noisy
    assert encode_in_order(df, new, noise=0.1, **params) == encode_in_order(df, new, **params)
    partly_labelled = df.withColumn("label", F.expr("IF(id < 10, NULL, label)"))
    assert encode_sorted(partly_labelled, noise=0.1, **params)[:10] == encode_sorted(partly_labelled, **params)[:10]


@pytest.mark.parametrize("split_params", [{"foldCol": "fold"}, {"orderCol": "time"}])
def test_infrequent_categories_share_statistics(spark, split_params):
    data = generate_rows()
    pooled = data.assign(city=data["city"].where(data.groupby("city", dropna=False)["id"].transform("size") >= 6, "x"))
    actual = encode_sorted(create_frame(spark, data), inputCol="city", minCount=6, **split_params)
    assert actual == approx(encode_sorted(create_frame(spark, pooled), inputCol="city", **split_params))


def test_array_gets_out_of_fold_mean_of_elements(spark):
    tags = [["a", "b", "a"], ["a"], ["b"], [], None, ["a", "b"]]
    df = create_frame(spark, c=tags, label=[1, 0, 1, 0, 1, 0], f=[0, 1, 1, 0, 1, 0])
    assert encode_in_order(df, foldCol="f") == [0.5, 0.5, 0.5, 1.0, 0.0, 0.5]
    assert encode_in_order(df, create_frame(spark, c=[["a", "z"]]), foldCol="f") == approx([(1 / 3 + 1 / 2) / 2])


def test_statistics_lists_each_category(spark):
    df = create_frame(spark, c=[7, 7, 7, None], label=[1, 1, 0, 0])
    actual = MeanEncoder(inputCol="c", smoothing=1, method="plain").fit(df).statistics("c")
    expected = pd.DataFrame({"category": [7, None], "count": [3, 1], "mean": [2 / 3, 0], "value": [0.625, 0.25]})
    pd.testing.assert_frame_equal(collect_sorted(actual, "category"), expected)
