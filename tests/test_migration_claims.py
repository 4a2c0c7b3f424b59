"""The values that docs/migrating.md calls equal or different, against the other library's own output.

tests/encoders has the binary and contrast codings, WoE, single quantiles and scikit-learn's K-fold means.
"""

import category_encoders as ce
import numpy as np
import pandas as pd
import pyspark.ml.feature as spark_features
import pytest
from category_encoders.wrapper import NestedCVWrapper, PolynomialWrapper
from pyspark.ml import Pipeline
from pytest import approx
from sklearn import preprocessing
from sklearn.model_selection import PredefinedSplit

from sparkenc import (
    BinaryEncoder,
    ContrastEncoder,
    FrequencyEncoder,
    LabelEncoder,
    MeanEncoder,
    OneHotEncoder,
    QuantileEncoder,
)
from tests.frames import collect_sorted, create_frame

# The categories first appear in sorted order, so that codes by appearance equal sorted codes.
CATEGORIES = list("abcde" + "eddccbbaaedcbaeddcee")
TRAIN = pd.DataFrame({"id": range(25), "c": CATEGORIES, "label": np.random.default_rng(0).random(25).round(2)})
TRAIN = TRAIN.assign(fold=TRAIN["id"] % 3, parent=np.where(TRAIN["c"] < "c", "low", "high"))
NEW_ROWS = pd.DataFrame({"id": range(100, 106), "c": list("edcbaz")})
RARE_ROWS = pd.DataFrame({"id": range(6), "c": list("aabbcd"), "label": [0.1, 0.2, 0.3, 0.5, 0.9, 0.7]})


def encode(spark, encoder, train=TRAIN, rows=None):
    """Return the outputs for `rows`, or for the training rows, as a matrix."""
    train_frame = create_frame(spark, train)
    model = encoder.setInputCol("c").fit(train_frame)
    encoded = model.transform(train_frame if rows is None else create_frame(spark, rows))
    return collect_sorted(encoded)[model.getOutputCols()].to_numpy(float)


def encode_with_peer(peer, train=TRAIN, rows=None):
    if rows is None:
        return np.asarray(peer.fit_transform(train[["c"]], train["label"]), float)
    return np.asarray(peer.fit(train[["c"]], train["label"]).transform(rows[["c"]]), float)


@pytest.mark.parametrize(
    ("encoder", "peer"),
    [
        (OneHotEncoder(), ce.OneHotEncoder()),
        (FrequencyEncoder(normalize=False), ce.CountEncoder()),
        (BinaryEncoder(gray=True), ce.GrayEncoder()),
        (MeanEncoder(blending="sigmoid", inflectionPoint=20, smoothing=10), ce.TargetEncoder()),
        (MeanEncoder(smoothing=3), ce.MEstimateEncoder(m=3)),
        (MeanEncoder(method="expanding", smoothing=1), ce.CatBoostEncoder()),
        (QuantileEncoder(quantiles=[0.25, 0.75], smoothing=2), ce.SummaryEncoder(quantiles=[0.25, 0.75], m=2)),
        (OneHotEncoder(), preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False)),
        (
            OneHotEncoder(minCount=5),
            preprocessing.OneHotEncoder(min_frequency=5, handle_unknown="ignore", sparse_output=False),
        ),
        (
            LabelEncoder(mapping=list("cabed")),
            preprocessing.OrdinalEncoder(
                categories=[list("cabed")], handle_unknown="use_encoded_value", unknown_value=5
            ),
        ),
    ],
    ids=lambda value: type(value).__name__,
)
def test_new_rows_equal_the_peer(spark, encoder, peer):
    assert encode(spark, encoder, rows=NEW_ROWS) == approx(encode_with_peer(peer, rows=NEW_ROWS))


@pytest.mark.parametrize(
    ("encoder", "peer"),
    [
        (MeanEncoder(orderCol="id", smoothing=1), ce.CatBoostEncoder()),
        (MeanEncoder(method="loo", smoothing=0), ce.LeaveOneOutEncoder()),
    ],
    ids=lambda value: type(value).__name__,
)
def test_training_rows_equal_the_peer(spark, encoder, peer):
    assert encode(spark, encoder) == approx(encode_with_peer(peer))


def test_kfold_equals_the_nested_cv_wrapper(spark):
    peer = NestedCVWrapper(ce.MEstimateEncoder(m=5), cv=PredefinedSplit(TRAIN["fold"]))
    expected = peer.fit_transform(TRAIN[["c"]], TRAIN["label"]).sort_index().to_numpy()
    assert encode(spark, MeanEncoder(foldCol="fold")) == approx(expected)


def test_ordinal_codes_start_at_zero(spark):
    actual = encode(spark, LabelEncoder(), rows=NEW_ROWS).ravel()
    assert actual[:-1] == approx(encode_with_peer(ce.OrdinalEncoder(), rows=NEW_ROWS).ravel()[:-1] - 1)
    assert actual[:-1] == approx(preprocessing.LabelEncoder().fit(CATEGORIES).transform(NEW_ROWS["c"][:-1]))
    assert actual[-1] == 5


def test_thermometer_lacks_the_constant_column_of_rank_hot(spark):
    expected = encode_with_peer(ce.RankHotEncoder())
    assert (expected[:, 0] == 1).all()
    assert encode(spark, ContrastEncoder(contrast="thermometer")) == approx(expected[:, 1:])


def test_parents_equal_a_hierarchy(spark):
    peer = ce.TargetEncoder(cols=["c"], hierarchy={"c": {"low": ("a", "b"), "high": ("c", "d", "e")}})
    encoder = MeanEncoder(parents={"c": ["parent"]}, method="plain", blending="sigmoid", smoothing=10)
    assert encode(spark, encoder) == approx(encode_with_peer(peer))


def test_classes_equal_the_polynomial_wrapper_which_drops_one(spark):
    train = TRAIN.assign(label="class" + TRAIN["fold"].astype(str))
    expected = encode_with_peer(PolynomialWrapper(ce.MEstimateEncoder(m=5)), train, NEW_ROWS)
    assert encode(spark, MeanEncoder(), train, NEW_ROWS)[:, 1:] == approx(expected)


def test_array_columns_equal_the_multi_hot_encoders(spark):
    texts = pd.DataFrame({"c": ["a|b", "a|c|a", "b", "a"]})
    train = pd.DataFrame({"id": range(4), "c": texts["c"].str.split("|")})
    actual = encode(spark, OneHotEncoder(), train)
    assert actual == approx(preprocessing.MultiLabelBinarizer().fit_transform(train["c"]))
    assert actual == approx(ce.MultiHotEncoder(delimiter="|").fit_transform(texts).to_numpy())
    df = create_frame(spark, train)
    vectorizer = spark_features.CountVectorizer(inputCol="c", outputCol="peer", binary=True).fit(df)
    assert vectorizer.vocabulary == ["a", "b", "c"]
    encoded = OneHotEncoder(inputCol="c", vector=True).fit(df).transform(vectorizer.transform(df))
    assert all(row.c_onehot == row.peer for row in encoded.collect())


def test_automatic_smoothing_differs_from_scikit_learn_in_every_category(spark):
    expected = encode_with_peer(preprocessing.TargetEncoder(smooth="auto"), rows=NEW_ROWS[:-1])
    assert abs(encode(spark, MeanEncoder(smoothing="auto"), rows=NEW_ROWS[:-1]) - expected).min() > 1e-4


def test_string_indexer_differs_only_in_ties_between_numbers(spark):
    df = create_frame(spark, id=range(4), text=["9", "10", "70", "70"], number=[9, 10, 70, 70])
    stages = [
        spark_features.StringIndexer(inputCols=["text", "number"], outputCols=["text_index", "number_index"]),
        spark_features.OneHotEncoder(inputCol="text_index", outputCol="peer_vector", dropLast=False),
        LabelEncoder(inputCols=["text", "number"], order="frequency"),
        OneHotEncoder(inputCol="text", order="frequency", vector=True),
    ]
    rows = Pipeline(stages=stages).fit(df).transform(df).orderBy("id").collect()
    assert all(row.text_label == row.text_index and row.text_onehot == row.peer_vector for row in rows)
    assert [(row.number_label, row.number_index) for row in rows[:2]] == [(1, 2), (2, 1)]


def test_spark_target_encoder_defaults_require_no_smoothing(spark):
    df = create_frame(spark, TRAIN)
    peer = spark_features.TargetEncoder(inputCol="fold", outputCol="peer", targetType="continuous")
    expected = collect_sorted(peer.fit(df).transform(df))[["peer"]].to_numpy()
    train = TRAIN.assign(c=TRAIN["fold"])
    assert encode(spark, MeanEncoder(method="plain", smoothing=0), train) == approx(expected)
    assert encode(spark, MeanEncoder(method="plain"), train) != approx(expected)


def test_single_row_category_differs_from_catboost_and_leave_one_out(spark):
    actual = encode(spark, MeanEncoder(method="expanding", smoothing=1), RARE_ROWS, NEW_ROWS).ravel()
    assert actual[2] == approx((0.9 + 0.45) / 2)
    for peer in (ce.CatBoostEncoder(), ce.LeaveOneOutEncoder()):
        assert encode_with_peer(peer, RARE_ROWS, NEW_ROWS)[2, 0] == approx(0.45)


def test_counts_differ_only_when_every_category_is_infrequent(spark):
    actual, expected = {}, {}
    for min_count in (2, 3):
        actual[min_count] = encode(spark, FrequencyEncoder(normalize=False, minCount=min_count), RARE_ROWS).ravel()
        expected[min_count] = encode_with_peer(ce.CountEncoder(min_group_size=min_count), RARE_ROWS).ravel()
    assert actual[2] == approx(expected[2])
    assert (actual[3].tolist(), expected[3].tolist()) == ([6] * 6, [2, 2, 2, 2, 1, 1])


def test_max_categories_keeps_the_other_category_of_a_tie(spark):
    peer = preprocessing.OneHotEncoder(max_categories=2, sparse_output=False)
    assert encode(spark, OneHotEncoder(maxCategories=2), RARE_ROWS)[:, 0].tolist() == [1, 1, 0, 0, 0, 0]
    assert encode_with_peer(peer, RARE_ROWS)[:, 0].tolist() == [0, 0, 1, 1, 0, 0]
