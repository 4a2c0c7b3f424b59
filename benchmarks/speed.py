"""Time sparkenc beside its peers: python -m benchmarks.speed [CASE ...]"""

import math
from dataclasses import replace
from functools import partial

from pyspark.ml.linalg import SparseVector
from pyspark.sql import functions as F
from sklearn.preprocessing import TargetEncoder

from benchmarks import baselines, checks, features, harness
from benchmarks.harness import Implementation, build_fit_transform, compare_implementations, evaluate_frame
from benchmarks.workload import INTEGER, SMALL, SMALL_ROW_COUNT, TEXT, TIME_SPAN, Workload
from sparkenc import LabelEncoder, MeanEncoder, OneHotEncoder

MEAN_ENCODER, SPARK_ENCODERS = "MeanEncoder", "StringIndexer + TargetEncoder"
BARE_READ = Implementation("bare read", evaluate_frame)
PERIOD_COUNT, HISTORY_DAYS = 30, 100


def build_mean_encoder(columns, **params):
    return Implementation(MEAN_ENCODER, build_fit_transform(MeanEncoder(inputCols=columns, **params)))


def build_fold_joins(columns, min_speedup=None):
    return Implementation(
        "hand-written joins", lambda df: evaluate_frame(baselines.encode_with_fold_joins(df, columns)), min_speedup
    )


def build_spark_encoders(columns, min_speedup=None):
    return Implementation(SPARK_ENCODERS, build_fit_transform(baselines.build_target_pipeline(columns)), min_speedup)


def compare_kfold(title, columns, peers, frames, options, round_count=None):
    implementations = [build_mean_encoder(columns), *peers]
    results = compare_implementations(title, implementations, *frames, options, round_count)
    checks.check_kfold_means(results[MEAN_ENCODER], columns)


def time_kfold(options, workload=TEXT):
    columns, frames = workload.columns, workload.read_with_warm_up(options.rows)
    peers = [build_fold_joins(columns, 1.5), build_spark_encoders(columns, 4.5), BARE_READ]
    if harness.is_selected("scikit-learn, in memory", options):
        table = frames[0].select(*columns, "label").toArrow().to_pandas()
        encode = partial(TargetEncoder(smooth=baselines.SMOOTHING).fit_transform, table[columns], table["label"])
        peers.append(Implementation("scikit-learn, in memory", lambda _: encode(), runs_once=True))
    compare_kfold(
        f"K-fold on {workload.key_type} keys: fit, and encode the training rows", columns, peers, frames, options
    )


def time_joined_input(options):
    columns = TEXT.columns
    joins = build_fold_joins(columns, 2)

    def run_joins_on_cache(df):
        try:
            joins.run(df.cache())
        finally:
            df.unpersist(blocking=True)

    frames = [
        events.drop(*columns[4:]).join(attributes.select("id", *columns[4:]), "id").where("quantity > 2")
        for events, attributes in zip(*(TEXT.read_with_warm_up(options.rows) for _ in range(2)), strict=True)
    ]
    peers = [joins, Implementation("hand-written joins, cached input", run_joins_on_cache, 2), BARE_READ]
    compare_kfold("K-fold on an input that is a join and a filter", columns, peers, frames, options)


def time_new_rows(options):
    train, model = fit_mean_encoder(options)
    implementations = [build_transform("MeanEncoderModel", model), BARE_READ]
    if harness.is_selected(SPARK_ENCODERS, options):
        spark_model = baselines.build_target_pipeline(TEXT.columns).fit(train)
        implementations.insert(1, build_transform(SPARK_ENCODERS, spark_model, min_speedup=5))
    frames = TEXT.read_with_warm_up(options.rows, seed=1)
    results = compare_implementations("Encode new rows", implementations, *frames, options)
    checks.check_visible_means(results["MeanEncoderModel"], train, TEXT.columns)


def time_detection(options):
    train, model = fit_mean_encoder(options)
    implementations = [
        build_transform("applyAs='new'", model.copy({model.applyAs: "new"})),
        # The call runs the detection job and builds the plan. Its result is not evaluated.
        Implementation("the transform call alone", lambda df: model.transform(df.select("*")), max_cost=0.1),
        build_transform("with detection", model, max_cost=1.1),
    ]
    frames = TEXT.read_with_warm_up(options.rows, seed=1)
    results = compare_implementations("The cost of detection on new rows", implementations, *frames, options)
    checks.check_visible_means(results.get("with detection", results["applyAs='new'"]), train, TEXT.columns)


def time_reread(options):
    train, model = fit_mean_encoder(options)
    implementations = [
        Implementation("the DataFrame given to fit", lambda _: evaluate_frame(model.transform(train))),
        Implementation("read again", lambda _: evaluate_frame(model.transform(TEXT.read_frame(options.rows)))),
    ]
    results = compare_implementations("Encode the training rows", implementations, None, None, options)
    checks.check_kfold_means(list(results.values())[-1], TEXT.columns)


def fit_mean_encoder(options):
    train = TEXT.read_frame(options.rows)
    return train, MeanEncoder(inputCols=TEXT.columns).fit(train)


def build_transform(name, model, **targets):
    # Each run gets a new DataFrame object, so that no result can be reused from an earlier run.
    return Implementation(name, lambda df: evaluate_frame(model.transform(df.select("*"))), **targets)


def time_expanding(options, workload=TEXT, period=None, min_speedup=2):
    columns, frames = workload.columns, workload.read_with_warm_up(options.rows)
    cutoff = f"time - time % {period}" if period else "time"
    implementations = [
        build_mean_encoder(columns, orderCol="time", **({"period": period} if period else {})),
        Implementation(
            "hand-written windows",
            lambda df: evaluate_frame(baselines.encode_with_windows(df, columns, cutoff)),
            min_speedup,
        ),
    ]
    title = f"Expanding mean on {workload.key_type} keys" + (
        f", {math.ceil(TIME_SPAN / period)} periods" if period else ""
    )
    results = compare_implementations(title, implementations, *frames, options)
    checks.check_visible_means(results[MEAN_ENCODER], frames[0], columns, cutoff)


def time_update(options):
    encoder = MeanEncoder(inputCols=TEXT.columns, orderCol="time", period=1)

    def prepare_days(row_count):
        history = TEXT.read_frame(row_count).withColumn("time", F.col("time") % HISTORY_DAYS)
        today = TEXT.read_frame(row_count // HISTORY_DAYS, seed=2)
        today = today.withColumns({"id": F.col("id") + row_count, "time": F.lit(HISTORY_DAYS).cast("long")})
        return encoder.fit(history), history.union(today), today

    def update_model(inputs):
        model, _, today = inputs
        return evaluate_frame(model.update(today).transform(today))

    def refit_model(inputs):
        _, all_days, today = inputs
        return evaluate_frame(encoder.fit(all_days).transform(today))

    inputs, warm_up_inputs = prepare_days(options.rows), prepare_days(options.rows // 10)
    implementations = [Implementation("update", update_model), Implementation("refit", refit_model, 5)]
    title = f"Add and encode one day, after {HISTORY_DAYS} days"
    results = compare_implementations(title, implementations, inputs, warm_up_inputs, options)
    checks.check_visible_means(results["update"], inputs[1], TEXT.columns, "time")


def time_codes(options):
    columns, frames = TEXT.columns, TEXT.read_with_warm_up(options.rows)
    implementations = [
        Implementation("LabelEncoder", build_fit_transform(LabelEncoder(inputCols=columns))),
        Implementation("StringIndexer", build_fit_transform(baselines.build_indexer(columns)), 1.5),
    ]
    results = compare_implementations("Label codes", implementations, *frames, options)
    checks.check_codes(results["LabelEncoder"], columns, "_label", lambda code, _: code)
    spark_pipeline = baselines.build_one_hot_pipeline(columns)
    implementations = [
        Implementation("OneHotEncoder", build_fit_transform(OneHotEncoder(inputCols=columns, vector=True))),
        Implementation("StringIndexer + OneHotEncoder", build_fit_transform(spark_pipeline), 1.5),
    ]
    results = compare_implementations("One-hot vectors", implementations, *frames, options)
    checks.check_codes(results["OneHotEncoder"], columns, "_onehot", lambda code, size: SparseVector(size, {code: 1}))


def time_small_data(options):
    columns, df = SMALL.columns, SMALL.read_frame(SMALL_ROW_COUNT)
    title = f"K-fold on {SMALL_ROW_COUNT} rows and {len(columns)} columns"
    compare_kfold(title, columns, [build_spark_encoders(columns, 1)], (df, df), options, 5 * options.rounds)


def time_few_columns(options):
    for columns in (["c5"], ["c2", "c5", "c7"]):
        for dropped_columns in ([], ["id"]):
            frames = [df.drop(*dropped_columns) for df in TEXT.read_with_warm_up(options.rows)]
            title = f"K-fold on {len(columns)} of the columns, {'without' if dropped_columns else 'with'} an id"
            compare_kfold(title, columns, [build_fold_joins(columns, 1), BARE_READ], frames, options)


def time_many_columns(options):
    workload, row_count = Workload((2, 10, 50, 200, 1000, 5000) * 4), options.rows // 10
    columns, frames = workload.columns, [workload.read_frame(count) for count in (row_count, row_count // 5)]
    peers = [build_fold_joins(columns), replace(build_spark_encoders(columns), runs_once=True)]
    compare_kfold(f"K-fold on {len(columns)} columns of {row_count:,} rows", columns, peers, frames, options)


CASES = {
    "kfold": time_kfold,
    "kfold-integer": partial(time_kfold, workload=INTEGER),
    "joined": time_joined_input,
    "new": time_new_rows,
    "detection": time_detection,
    "reread": time_reread,
    "expanding": time_expanding,
    "expanding-integer": partial(time_expanding, workload=INTEGER),
    "period": partial(time_expanding, period=math.ceil(TIME_SPAN / PERIOD_COUNT), min_speedup=3),
    "update": time_update,
    "codes": time_codes,
    "small": time_small_data,
    "narrow": time_few_columns,
    "wide": time_many_columns,
    "features": features.time_features,
    "costly": features.time_costly_shapes,
    "tune": features.time_tuning,
}

if __name__ == "__main__":
    harness.run_cases(CASES, __doc__, row_count=5_000_000)
