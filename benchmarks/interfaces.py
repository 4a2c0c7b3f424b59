"""Each encoder through each interface: python -m benchmarks.interfaces [CASE ...]

The data has another seed, other cardinalities and less skew than the workload of `speed`.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from pyspark.sql import SparkSession
from sklearn.preprocessing import TargetEncoder

import sparkenc
from benchmarks import baselines, harness
from benchmarks.harness import Implementation, compare_implementations, time_call, time_implementations
from benchmarks.workload import TEXT, Workload
from tests import sessions

WORKLOAD, TRAINING_SEED, SCORING_SEED = Workload((3, 40, 700, 30_000, 200_000), zipf_exponent=0.7), 7, 8
SMALL_ROW_COUNT = 1000
ENCODER_PARAMS = {name: {} for name in sparkenc.ENCODERS} | {
    "onehot": {"maxCategories": 10},
    "quantile": {"labelCol": "x0"},
    "hashing": {"numBuckets": 8},
    "contrast": {"maxCategories": 10},
}


def build_encoders(options):
    return {
        name: getattr(sparkenc, sparkenc.ENCODERS[name])(inputCols=WORKLOAD.columns, **params)
        for name, params in ENCODER_PARAMS.items()
        if harness.is_selected(name, options)
    }


def print_durations(title, durations):
    print(f"{title}:", ", ".join(f"{name} {value:.2g}" for name, value in durations.items()), flush=True)


def write_training_data(options):
    return {
        row_count: WORKLOAD.write_parquet(row_count, TRAINING_SEED) for row_count in (SMALL_ROW_COUNT, options.rows)
    }


def time_session(title, spark, options):
    for row_count, path in write_training_data(options).items():
        df = spark.read.parquet(path)
        functions = {name: harness.build_fit_transform(encoder) for name, encoder in build_encoders(options).items()}
        durations, _ = time_implementations(functions, df, df.sample(0.1, seed=0), options.rounds)
        print_durations(f"{title}, {row_count:,} rows, s", durations)


def time_classic(options):
    time_session("Classic", harness.get_session(), options)


def time_connect(options):
    with (
        tempfile.TemporaryDirectory() as directory,
        sessions.connect_server(harness.SPARK_SETTINGS, Path(directory)) as address,
        SparkSession.builder.remote(address).getOrCreate() as spark,
    ):
        time_session("Connect", spark, options)
    os.environ.pop("SPARK_CONNECT_MODE_ENABLED", None)  # Or the next case could not start a classic session.


def time_command_line(options):
    def run_encode(path, name):
        command = [sys.executable, "-m", "sparkenc", "encode", path, "--label", "label", "--encoder", name]
        command += ["--columns", ",".join(WORKLOAD.columns)]
        command += [f"--set={key}={value}" for key, value in ENCODER_PARAMS[name].items()]
        with tempfile.TemporaryDirectory() as directory:
            subprocess.run([*command, "--output", f"{directory}/output"], check=True, capture_output=True)

    for row_count, path in write_training_data(options).items():
        durations = {name: time_call(run_encode, path, name)[0] for name in build_encoders(options)}
        print_durations(f"Command line, {row_count:,} rows, s with start-up and writing", durations)


def load_local_model(encoder, train):
    """Return the seconds to load the saved model without Spark, and the local model."""
    with tempfile.TemporaryDirectory() as directory:
        encoder.fit(train).save(directory)
        return time_call(sparkenc.local.load, directory)


def time_local_encoders(options):
    train, models, load_seconds = WORKLOAD.read_frame(options.rows, TRAINING_SEED), {}, {}
    new_rows = pd.read_parquet(WORKLOAD.write_parquet(options.rows, SCORING_SEED), columns=WORKLOAD.columns)
    for name, encoder in build_encoders(options).items():
        load_seconds[name], models[name] = load_local_model(encoder, train)
    print_durations("Without Spark, loading, s", load_seconds)
    functions = {name: model.transform for name, model in models.items()}
    durations, _ = time_implementations(functions, new_rows, new_rows.head(), options.rounds)
    print_durations(f"Without Spark, {options.rows:,} rows, s", durations)
    row = new_rows.iloc[0].to_dict()
    durations, _ = time_implementations({name: model.transform_row for name, model in models.items()}, row, row, 99)
    print_durations("Without Spark, one row, ms", {name: 1000 * seconds for name, seconds in durations.items()})


def compare_local_scoring(options):
    columns, train = TEXT.columns, pd.read_parquet(TEXT.write_parquet(options.rows))
    new_rows = pd.read_parquet(TEXT.write_parquet(options.rows, seed=1), columns=columns)
    load_seconds, model = load_local_model(sparkenc.MeanEncoder(inputCols=columns), TEXT.read_frame(options.rows))
    peer = TargetEncoder(smooth=baselines.SMOOTHING).fit(train[columns], train["label"])
    implementations = [
        Implementation("sparkenc.local", model.transform),
        Implementation("scikit-learn", peer.transform, 5),
    ]
    title = f"Score {options.rows:,} rows without Spark (loading took {load_seconds:.1f} s)"
    results = compare_implementations(title, implementations, new_rows, new_rows.head(), options)
    np.testing.assert_allclose(results["sparkenc.local"][model.outputCols], peer.transform(new_rows), atol=1e-9)

    one_row, row = new_rows.head(1), new_rows.iloc[0].to_dict()
    implementations = [
        Implementation("sparkenc.local, a DataFrame", model.transform),
        Implementation("scikit-learn, a DataFrame", peer.transform),
        Implementation("sparkenc.local, a dict", lambda _: model.transform_row(row)),
    ]
    compare_implementations("Score one row", implementations, one_row, one_row, options, 3 * options.rounds)


# Connect is first, because a process that has had a classic session cannot connect to a server.
CASES = {
    "connect": time_connect,
    "command": time_command_line,
    "classic": time_classic,
    "scoring": time_local_encoders,
    "local": compare_local_scoring,
}

if __name__ == "__main__":
    harness.run_cases(CASES, __doc__, row_count=1_000_000)
