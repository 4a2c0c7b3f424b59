"""The Spark session, the timing loop and the command line that the benchmarks share."""

import argparse
import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

from pyspark.sql import SparkSession

os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
os.environ["PYSPARK_PYTHON"] = sys.executable

SPARK_SETTINGS = {
    "spark.driver.memory": "6g",
    "spark.sql.shuffle.partitions": "8",
    # At the default of 100, each implementation would evict the generated code of the others.
    "spark.sql.codegen.cache.maxEntries": "2000",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "ERROR",
}


@dataclass(frozen=True)
class Implementation:
    """A function to time. The first implementation of a case is the reference for the targets of the others.

    The reference must be `min_speedup` times as fast as this one; this one may take `max_cost` times the reference's
    time. With `runs_once`, a slow implementation is timed once and without a warm-up.
    """

    name: str
    run: Callable
    min_speedup: float | None = None
    max_cost: float | None = None
    runs_once: bool = False


def get_session(master="local[2]", **settings):
    """Return the active session, or start one. An underscore in a keyword stands for a dot in the setting's name."""
    if session := SparkSession.getActiveSession():
        return session
    settings = SPARK_SETTINGS | {name.replace("_", "."): value for name, value in settings.items()}
    # A preallocated heap, so that the first implementation does not pay for its growth.
    settings["spark.driver.extraJavaOptions"] = f"-Xms{settings['spark.driver.memory']} -XX:+AlwaysPreTouch"
    return SparkSession.builder.master(master).config(map=settings).getOrCreate()


def evaluate_frame(df):
    """Compute every column of `df` into the `noop` sink, and return `df`."""
    df.write.format("noop").mode("overwrite").save()
    return df


def build_fit_transform(estimator):
    return lambda df: evaluate_frame(estimator.fit(df).transform(df))


def time_call(function, *arguments):
    """Return the elapsed seconds and the result."""
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def time_implementations(functions, data, warm_up_data, round_count):
    """Return the median seconds and the last result of each function, by name. Their order alternates by round."""
    durations, results = {name: [] for name in functions}, {}
    for function in functions.values():
        function(warm_up_data)
    for round_index in range(round_count):
        for name in list(functions)[:: -1 if round_index % 2 else 1]:
            seconds, results[name] = time_call(functions[name], data)
            durations[name].append(seconds)
    return {name: statistics.median(values) for name, values in durations.items()}, results


def compare_implementations(title, implementations, data, warm_up_data, options, round_count=None):
    """Time the implementations that `options` selects, print a table, and return their last results by name."""
    reference, *others = implementations
    selected = [reference, *(other for other in others if is_selected(other.name, options))]
    repeated = {item.name: item.run for item in selected if not item.runs_once}
    durations, results = time_implementations(repeated, data, warm_up_data, round_count or options.rounds)
    print(f"\n{title}")
    for item in selected:
        if item.runs_once:
            durations[item.name], results[item.name] = time_call(item.run, data)
        ratio, target = durations[item.name] / durations[reference.name], ""
        if item.min_speedup:
            target = f"  at least {item.min_speedup}x: {format_status(ratio >= item.min_speedup)}"
        if item.max_cost:
            target = f"  at most {item.max_cost}x: {format_status(ratio <= item.max_cost)}"
        name = item.name + (", once" if item.runs_once else "")
        print(f"  {name:38}{durations[item.name]:10.4g} s{ratio:8.2f}x{target}", flush=True)
    return results


def is_selected(name, options):
    def matches_any(patterns):
        return any(pattern.strip().casefold() in name.casefold() for pattern in patterns.split(","))

    return (not options.only or matches_any(options.only)) and not (options.skip and matches_any(options.skip))


def format_status(is_met):
    return "met" if is_met else "MISSED"


def parse_options(cases, description, row_count, round_count=3):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(cases)}; the default is all")
    parser.add_argument("--rows", type=int, default=row_count, help="rows of the workload (default: %(default)s)")
    parser.add_argument("--rounds", type=int, default=round_count, help="timed runs (default: %(default)s)")
    selection_help = "implementations whose name contains one of these comma-separated texts"
    parser.add_argument("--only", metavar="TEXTS", help=f"run a case's first implementation and the {selection_help}")
    parser.add_argument("--skip", metavar="TEXTS", help=f"omit the other {selection_help}")
    options = parser.parse_args()
    if unknown_cases := set(options.cases) - set(cases):
        parser.error(f"unknown case {min(unknown_cases)!r}; choose from {', '.join(cases)}")
    if min(options.rows, options.rounds) < 1:
        parser.error("--rows and --rounds must be positive")
    options.cases = options.cases or list(cases)
    return options


def run_cases(cases, description, row_count):
    options = parse_options(cases, description, row_count)
    for name in options.cases:
        cases[name](options)
