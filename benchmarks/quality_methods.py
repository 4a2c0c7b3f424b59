"""The methods that the quality benchmark compares. Each maps a `Split` to predictions for its held-out rows."""

from dataclasses import dataclass, field, replace
from functools import partial

import catboost
import category_encoders
import lightgbm
import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder

from benchmarks import harness
from benchmarks.datasets import Dataset
from sparkenc import CategoricalEncoder
from sparkenc._config.selection import SELECTION

CATEGORY_ENCODERS = ["Target", "CatBoost", "JamesStein", "Count"]


@dataclass(frozen=True)
class Split:
    dataset: Dataset
    train: pd.DataFrame
    held_out: pd.DataFrame
    columns: list[str]

    @property
    def parts(self):
        return self.train, self.held_out


@dataclass(frozen=True)
class Outcome:
    """`predictions` has an array per learner. `cpu_seconds` is for encoding alone, or for a learner that encodes."""

    predictions: dict[str, np.ndarray]
    cpu_seconds: float
    crosses: list[list[str]] = field(default_factory=list)
    explanation: str = ""


def measure_cpu_seconds():
    """Return the CPU time of this process and Spark's JVM, which other load changes less than the elapsed time."""
    process = psutil.Process()
    return sum(sum(each.cpu_times()[:2]) for each in [process, *process.children(recursive=True)])


def add_crosses(split, crosses):
    """Return `split` with a text column per cross. A numeric column is cut at as many quantiles as tuning uses."""
    rows = pd.concat(split.parts)
    categories = rows[split.columns].copy()
    for name in set(split.dataset.numeric_columns) & {name for cross in crosses for name in cross}:
        edges = np.nanquantile(split.train[name], np.linspace(0, 1, SELECTION.current.numeric_bin_count + 1)[1:-1])
        categories[name] = np.searchsorted(edges, rows[name])
    crossed = {"*".join(cross): categories.groupby(cross).ngroup().astype(str) for cross in crosses}
    rows, train_count = rows.assign(**crossed), len(split.train)
    return replace(split, train=rows[:train_count], held_out=rows[train_count:], columns=[*split.columns, *crossed])


def predict_with_trees(split, train_features, held_out_features):
    objective = "binary" if split.dataset.is_binary else "l2"
    settings = {"objective": objective, "learning_rate": 0.05, "verbose": -1, "num_threads": 1}
    booster = lightgbm.train(settings, lightgbm.Dataset(train_features, split.train["label"]), 200)
    return booster.predict(held_out_features)


def predict_with_linear_model(split, train_features, held_out_features):
    is_binary = split.dataset.is_binary
    model = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression(max_iter=300) if is_binary else Ridge())
    model.fit(train_features, split.train["label"])
    return model.decision_function(held_out_features) if is_binary else model.predict(held_out_features)


LEARNERS = {"trees": predict_with_trees, "linear": predict_with_linear_model}


def predict_from_encodings(split, encoded_parts, learners):
    features = [
        np.column_stack([encoded, part[split.dataset.numeric_columns]]).astype(float)
        for encoded, part in zip(encoded_parts, split.parts, strict=True)
    ]
    return {learner: LEARNERS[learner](split, *features) for learner in learners}


def run_sparkenc(split, **params):
    session = harness.get_session("local[1]", spark_driver_memory="3g", spark_sql_shuffle_partitions="1")
    dataset = split.dataset
    parts = split.train, split.held_out.drop(columns="label")
    frames = [session.createDataFrame(pa.Table.from_pandas(part.reset_index(names="row_id"))) for part in parts]
    encoder = CategoricalEncoder(
        inputCols=split.columns,
        numericCols=dataset.numeric_columns or None,
        orderCol="time" if dataset.is_ordered else None,
        **params,
    )
    start = measure_cpu_seconds()
    model = encoder.fit(frames[0])
    tables = [model.transform(frame).select("row_id", *model.getOutputCols()).toArrow() for frame in frames]
    cpu_seconds = measure_cpu_seconds() - start
    encoded = [table.sort_by("row_id").drop_columns("row_id").to_pandas() for table in tables]
    learner, explanation = "linear" if encoder.getModelType() == "linear" else "trees", model.explain()
    crosses = [row["inputs"] for row in explanation.rows if len(row["inputs"]) > 1 and row["encodings"]]
    return Outcome(predict_from_encodings(split, encoded, [learner]), cpu_seconds, crosses, str(explanation))


def run_peer_encoder(split, encoder):
    np.random.seed(0)  # scikit-learn shuffles its folds.
    shuffled, start = split.train.sample(frac=1, random_state=0), measure_cpu_seconds()  # For CatBoostEncoder.
    fitted = np.asarray(encoder.fit_transform(shuffled[split.columns], shuffled["label"]))
    encoded = [fitted[np.argsort(shuffled.index)], encoder.transform(split.held_out[split.columns])]
    cpu_seconds = measure_cpu_seconds() - start
    return Outcome(predict_from_encodings(split, encoded, LEARNERS), cpu_seconds)


def run_scikit_learn(split):
    return run_peer_encoder(split, TargetEncoder(target_type="binary" if split.dataset.is_binary else "continuous"))


def run_category_encoder(split, name):
    return run_peer_encoder(split, getattr(category_encoders, f"{name}Encoder")())


def run_lightgbm(split):
    start, types = measure_cpu_seconds(), dict.fromkeys(split.columns, "category")
    features = [part[split.columns + split.dataset.numeric_columns].astype(types) for part in split.parts]
    return Outcome({"trees": predict_with_trees(split, *features)}, measure_cpu_seconds() - start)


def run_catboost(split):
    learner = catboost.CatBoostClassifier if split.dataset.is_binary else catboost.CatBoostRegressor
    model = learner(
        iterations=300,
        learning_rate=0.1,
        cat_features=split.columns,
        thread_count=1,
        verbose=0,
        allow_writing_files=False,
    )
    start, columns = measure_cpu_seconds(), split.columns + split.dataset.numeric_columns
    model.fit(split.train[columns], split.train["label"])
    predictions = model.predict(split.held_out[columns], prediction_type="RawFormulaVal")
    return Outcome({"trees": predictions}, measure_cpu_seconds() - start)


CROSSED_PEERS = {
    "scikit-learn": run_scikit_learn,
    "LightGBM": run_lightgbm,
    **{f"ce.{name}": partial(run_category_encoder, name=name) for name in CATEGORY_ENCODERS},
}
PEERS = {"CatBoost": run_catboost, **CROSSED_PEERS}
SPARKENC_MODES = {
    "default": run_sparkenc,
    "tuned": partial(run_sparkenc, tune=True),
    "tuned linear": partial(run_sparkenc, tune=True, modelType="linear"),
}
