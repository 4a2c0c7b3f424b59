"""Many rows, categories and columns, skew and faults: python -m benchmarks.scale [CASE ...]

Each case starts its own Spark session, in its own process.
"""

import gc
import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request

from pyspark.sql import functions as F

import sparkenc
from benchmarks import baselines, harness
from benchmarks.harness import Implementation, build_fit_transform, evaluate_frame, format_status, time_call
from benchmarks.workload import SMALL, SMALL_ROW_COUNT, TEXT, Workload
from sparkenc import MeanEncoder, OneHotEncoder
from sparkenc._config.performance import PERFORMANCE

MAX_TENFOLD_COST = 11
MAX_TASK_SHARES = 3
# A task with fewer records only merges a few partial aggregates, whatever the skew.
MIN_TASK_RECORDS = 1000
INPUT_PARTITION_COUNT = 4


def build_encoding_run(name, workload, row_count, **targets):
    """The returned implementation takes a limit on the row count, which keeps the warm-up short."""
    encode = build_fit_transform(MeanEncoder(inputCols=workload.columns))
    return Implementation(name, lambda limit: encode(workload.read_frame(min(row_count, limit))), **targets)


def time_many_rows(options):
    row_counts = options.rows, 10 * options.rows
    TEXT.write_parquet(row_counts[1])
    implementations = [
        build_encoding_run(f"{row_counts[0]:,} rows", TEXT, row_counts[0]),
        build_encoding_run(f"{row_counts[1]:,} rows", TEXT, row_counts[1], max_cost=MAX_TENFOLD_COST),
    ]
    harness.compare_implementations("Ten times the rows", implementations, row_counts[1], row_counts[0], options)


def time_many_columns(options):
    row_count, cardinalities = options.rows // 25, (2, 10, 50, 200, 1000)
    implementations = [
        build_encoding_run("30 columns", Workload(cardinalities * 6), row_count),
        build_encoding_run("300 columns", Workload(cardinalities * 60), row_count, max_cost=MAX_TENFOLD_COST),
    ]
    # The JIT compiler needs several runs of each width, and reaches its steady state on the narrow data first.
    for implementation in implementations * 2:
        implementation.run(row_count)
    title = f"Ten times the columns, on {row_count:,} rows, fully warm"
    harness.compare_implementations(title, implementations, row_count, row_count, options)


def check_high_cardinality(options):
    spark = harness.get_session(spark_driver_memory="2g", spark_sql_shuffle_partitions="32")
    cardinality = 4 * options.rows
    df = spark.range(cardinality * 11 // 10, numPartitions=8).selectExpr(
        "id", f"concat('level_', id % {cardinality}) AS c", "double(pmod(hash(id), 2)) AS label"
    )
    seconds = {}
    seconds["fit"], model = time_call(MeanEncoder(inputCol="c").fit, df)
    assert model.describe()[0]["levels"] == cardinality
    with tempfile.TemporaryDirectory() as directory:
        seconds["save"], _ = time_call(model.save, directory)
        seconds["load"], loaded = time_call(sparkenc.load, directory)
        seconds["transform"], correlation = time_call(lambda: loaded.transform(df).corr("c_mean", "label"))
    assert abs(correlation) < 10 / cardinality**0.5, f"the output has correlation {correlation} with a noise label"
    peak_megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
    print(
        f"{cardinality:,} categories, 2 GB heap:", ", ".join(f"{step} {value:.0f} s" for step, value in seconds.items())
    )
    print(f"  Python's peak is {peak_megabytes:.0f} MB; under 1,024: {format_status(peak_megabytes < 1024)}")


def check_skew(options):
    # Adaptive execution is off, because merged partitions would look balanced.
    spark = harness.get_session(
        spark_ui_enabled="true", spark_sql_adaptive_enabled="false", spark_sql_shuffle_partitions="16"
    )
    df = spark.range(options.rows // 5, numPartitions=INPUT_PARTITION_COUNT).selectExpr(
        "id", "id AS time", "IF(id % 2 = 0, 'frequent', string(id % 20000)) AS c", "pmod(hash(id), 2) AS label"
    )
    control_shares = measure_task_shares(lambda rows: evaluate_frame(baselines.encode_with_windows(rows, ["c"])), df)
    assert control_shares > MAX_TASK_SHARES, "the measurement misses the skew of a window per category"
    print(f"A hand-written window, as a control: the largest task has {control_shares:.2f} even shares")
    cases = {
        "K-fold": (df, {}),
        "expanding": (df, {"orderCol": "time"}),
        "K-fold, only the column and the label": (df.select("c", "label"), {}),
        "expanding, only the column and the label": (df.select("c", "label"), {"method": "expanding"}),
    }
    for name, (rows, params) in cases.items():
        shares = measure_task_shares(build_fit_transform(MeanEncoder(inputCol="c", **params)), rows)
        status = format_status(shares <= MAX_TASK_SHARES)
        print(f"{name}: the largest task has {shares:.2f} even shares; at most {MAX_TASK_SHARES}: {status}", flush=True)


def measure_task_shares(function, df):
    """Return the largest ratio of a task's shuffle records to an even share of its stage's, during `function(df)`."""
    context = df.sparkSession.sparkContext
    earlier_ids = {stage["stageId"] for stage in fetch_stages(context)}
    function(df)
    record_counts = [
        [task["taskMetrics"][metrics][field] for task in stage["tasks"].values()]
        for stage in fetch_stages(context)
        if stage["stageId"] not in earlier_ids and not is_driver_transfer(stage)
        for metrics, field in [("shuffleReadMetrics", "recordsRead"), ("shuffleWriteMetrics", "recordsWritten")]
    ]
    # A stage with fewer tasks than the input has partitions is not balanced either.
    shares = [
        max(counts) / sum(counts) * max(len(counts), INPUT_PARTITION_COUNT)
        for counts in record_counts
        if max(counts, default=0) >= MIN_TASK_RECORDS
    ]
    assert shares, f"no task shuffled {MIN_TASK_RECORDS} records; raise --rows"
    return max(shares)


def is_driver_transfer(stage):
    """Return whether this is the one task that sends aggregated tables to the driver, whose budget bounds it."""
    return (
        stage["numTasks"] == 1
        and not stage["shuffleWriteRecords"]
        and stage["resultSize"] > stage["shuffleReadRecords"]
    )


def fetch_stages(context):
    """Return the stages of this application from its own REST API."""
    context._jsc.sc().listenerBus().waitUntilEmpty()
    url = f"{context.uiWebUrl}/api/v1/applications/{context.applicationId}/stages?details=true"
    with urllib.request.urlopen(url) as response:
        return json.load(response)


@PERFORMANCE.override(max_driver_bytes=1_600_000)  # The tables stay on the executors.
def check_faults(_):
    spark = harness.get_session("local-cluster[2,1,1024]", spark_driver_memory="1g", spark_log_level="OFF")
    df, encoder = TEXT.read_frame(300_000), MeanEncoder(inputCols=["c2", "c7"])

    def kill_executor():
        driver_pid = str(spark.sparkContext._jvm.ProcessHandle.current().pid())
        executor_pids = subprocess.check_output(["pgrep", "-P", driver_pid, "-f", "ExecutorBackend"]).split()
        os.kill(int(executor_pids[0]), signal.SIGKILL)

    def compute_checksum(model):
        return model.transform(df).select(F.bit_xor(F.xxhash64("id", "c2_mean", "c7_mean"))).first()[0]

    expected = compute_checksum(encoder.fit(df))
    fit_seconds, model = time_call(encoder.fit, df)
    kill_executor()
    print(f"An executor killed between fit and transform: {format_status(compute_checksum(model) == expected)}")
    time.sleep(10)  # The worker replaces the executor.
    timer = threading.Timer(fit_seconds / 2, kill_executor)
    timer.start()
    model = encoder.fit(df)
    assert timer.finished.is_set()
    print(f"An executor killed during fit: {format_status(compute_checksum(model) == expected)}")


@PERFORMANCE.override(max_driver_bytes=8000)
def check_storage(_):
    context = harness.get_session(spark_sql_shuffle_partitions="2").sparkContext
    df, checkpoint_counts = SMALL.read_frame(SMALL_ROW_COUNT), []
    for _ in range(2):
        for _ in range(50):
            sparkenc.FrequencyEncoder(inputCol="c2").fit(df)
        # Spark frees a checkpoint after both garbage collectors have found it unused.
        for collect_garbage in (gc.collect, context._jvm.System.gc):
            collect_garbage()
            time.sleep(2)
        checkpoint_counts.append(len(context._jsc.sc().getRDDStorageInfo()))
    status = format_status(checkpoint_counts[1] <= checkpoint_counts[0] + 1)
    print(f"Checkpoints after 50 and 100 fits with distributed tables: {checkpoint_counts}; no growth: {status}")


def time_limit_errors(options):
    df = TEXT.read_frame(options.rows)
    evaluate_frame(df.limit(1))
    encoders = {
        "one-hot columns": OneHotEncoder(inputCol="id"),
        "classes": MeanEncoder(inputCol="c0", labelCol="c7"),
        "folds": MeanEncoder(inputCol="c0", foldCol="id"),
    }
    for name, encoder in encoders.items():
        start = time.perf_counter()
        try:
            encoder.fit(df)
        except ValueError:
            print(f"Too many {name} on {options.rows:,} rows: rejected in {time.perf_counter() - start:.1f} s")
        else:
            raise AssertionError(f"too many {name} were not rejected")


CASES = {
    "rows": time_many_rows,
    "levels": check_high_cardinality,
    "skew": check_skew,
    "width": time_many_columns,
    "faults": check_faults,
    "storage": check_storage,
    "limits": time_limit_errors,
}


def main():
    options = harness.parse_options(CASES, __doc__, row_count=5_000_000)
    if len(options.cases) == 1:
        return CASES[options.cases[0]](options)
    flags = [f"--{name}={value}" for name, value in vars(options).items() if name != "cases" and value is not None]
    for name in options.cases:
        subprocess.run([sys.executable, "-m", "benchmarks.scale", name, *flags], check=True)


if __name__ == "__main__":
    main()
