"""The local model's interface. `tests/export/test_parity.py` compares its values with Spark's."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from sparkenc.exceptions import InvalidDataError, InvalidParameterError, InvalidTypeError

ROWS = {"id": [1, 2, 3], "city": ["city1", None, "unseen"], "price": [1.5, None, 3.0]}
OUTPUT_NAMES = ["city_mean", "city_label", "city_freq", "features"]


@pytest.fixture
def model(load_fixture):
    return load_fixture("assembled")


@pytest.fixture(params=["pandas", "polars", "pyarrow"])
def create_data(request):
    library = pytest.importorskip(request.param)
    return library.table if request.param == "pyarrow" else library.DataFrame


@pytest.mark.parametrize(("passthrough", "kept_names"), [("all", list(ROWS)), ("unused", ["id"]), ("none", [])])
def test_transform_returns_the_given_kind_with_the_announced_columns(model, create_data, passthrough, kept_names):
    data = create_data(ROWS)
    actual = model.set_params(passthrough=passthrough).transform(data)
    names = actual.column_names if isinstance(actual, pa.Table) else list(actual.columns)
    assert type(actual) is type(data) and len(actual) == 3
    assert names == kept_names + OUTPUT_NAMES == model.get_feature_names_out(list(ROWS)).tolist()
    assert list(model.transform_row({name: values[0] for name, values in ROWS.items()})) == names


@pytest.mark.parametrize("name", ["assembled", "arrays", "vectors", "hashed_numbers", "onehot"])
def test_empty_data_gives_an_empty_result(load_fixture, create_data, name):
    columns = ROWS | {"shop": [1, 2, 3], "fold": [0, 1, 2], "tags": [["a"], [], None], "moment": [None] * 3}
    model, data = load_fixture(name), create_data(columns)
    assert model.transform(data[:0]).shape == (0, model.transform(data).shape[1])


def test_pandas_index_labels_and_categoricals_are_kept(model):
    expected = model.transform(pd.DataFrame(ROWS))["city_mean"].tolist()
    data = pd.DataFrame(ROWS, index=[7, 7, 2]).rename(columns={"city": "CITY", "id": 0})
    data["CITY"] = pd.Categorical(data["CITY"], ["unused", "unseen", "city1"])
    actual = model.transform(data)
    pd.testing.assert_frame_equal(actual.iloc[:, :3], data)
    assert actual["city_mean"].tolist() == expected


@pytest.mark.parametrize("name", ["combined", "onehot", "vectors"])
def test_integer_columns_without_nulls_score_as_the_same_floats_do(load_fixture, name):
    model = load_fixture(name)
    data = pd.DataFrame({"city": "city1", "fold": 0, "tags": None, "shop": np.arange(-3, 20, dtype=np.int16)})
    np.testing.assert_array_equal(
        model.transform_to_numpy(data), model.transform_to_numpy(data.astype({"shop": float}))
    )


def test_a_pickled_model_scores_alike(model):
    copy, data = pickle.loads(pickle.dumps(model)), pd.DataFrame(ROWS)
    np.testing.assert_array_equal(copy.transform_to_numpy(data), model.transform_to_numpy(data))
    assert repr(copy) == (
        "LocalModel(steps=[CategoricalEncoderModel, VectorAssembler], inputs=['city', 'price'], "
        "outputs=['city_mean', 'city_label', 'city_freq', 'features'])"
    )


def test_the_model_is_a_fitted_step_of_a_scikit_learn_pipeline(load_fixture):
    pytest.importorskip("sklearn")
    from sklearn.base import clone
    from sklearn.pipeline import make_pipeline
    from sklearn.tree import DecisionTreeClassifier

    encoder = load_fixture("combined", passthrough="unused")
    data, labels = pd.DataFrame({"x": 0.0, "city": "city1", "shop": [0, 1, 2, 3]}), [0, 0, 1, 1]
    pipeline = clone(make_pipeline(encoder, DecisionTreeClassifier())).fit(data, labels)
    assert pipeline.predict(data).tolist() == labels
    assert pipeline[:-1].get_feature_names_out().tolist() == ["x", "city_woe", "shop_label"]
    unfitted_pipeline = make_pipeline(encoder).set_output(transform="pandas")
    pd.testing.assert_frame_equal(unfitted_pipeline.transform(data), encoder.transform(data))


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"city": 1}, InvalidTypeError, "'city' holds 1 of type int, but had the type string"),
        ({"city": ["a"]}, InvalidTypeError, "The column 'city' .* in training"),
        ({"price": "1.5"}, InvalidTypeError, "'price' has the type .* requires numbers"),
        ({"features": 0}, InvalidDataError, "'features' is already in use"),
    ],
)
def test_invalid_columns_raise(model, changes, error, message):
    row = {"city": "city1", "price": 1.0} | changes
    for score, data in [(model.transform_row, row), (model.transform, pd.DataFrame([row]))]:
        with pytest.raises(error, match=message):
            score(data)


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        (pd.DataFrame({"citty": ["a"]}), InvalidDataError, "requires the column 'city'. Did you mean 'citty'"),
        (pd.DataFrame({"City": ["a"], "CITY": ["a"]}), InvalidDataError, "'city' is ambiguous"),
        (pd.DataFrame([["a", "b"]], columns=["city", "city"]), InvalidDataError, "ambiguous column names"),
        (pd.DataFrame({"city": ["a", 1]}), InvalidTypeError, "Cannot read the column 'city'"),
        (ROWS, InvalidTypeError, "got builtins.dict"),
    ],
)
def test_invalid_frames_raise(model, data, error, message):
    with pytest.raises(error, match=message):
        model.transform(data)


def test_an_unknown_passthrough_raises(load_fixture):
    with pytest.raises(InvalidParameterError, match="passthrough must be one of"):
        load_fixture("mean", passthrough="outputs")
