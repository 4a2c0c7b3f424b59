"""Held-out scores of encoders under one LightGBM and one linear model: python -m benchmarks.quality [DATA ...]"""

import argparse
import pickle
import warnings
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import datasets
from benchmarks.quality_methods import CROSSED_PEERS, PEERS, SPARKENC_MODES, Split, add_crosses
from benchmarks.quality_report import print_report

FOLD_COUNT = 4
SPLIT_COUNT_BY_MAX_ROWS = {12_000: 4, 30_000: 2, np.inf: 1}
METHOD_GROUPS = ["peers", "sparkenc", "crosses", "linear"]


def split_rows(dataset):
    """Hold out the latest quarter if the data has a time, and otherwise disjoint random quarters."""
    rows = dataset.rows
    if dataset.is_ordered:
        masks = [rows["time"] > rows["time"].quantile(1 - 1 / FOLD_COUNT)]
    else:
        folds = np.random.default_rng(0).permutation(len(rows)) % FOLD_COUNT
        split_count = next(count for max_rows, count in SPLIT_COUNT_BY_MAX_ROWS.items() if len(rows) <= max_rows)
        masks = [folds == fold for fold in range(split_count)]
    return [Split(dataset, rows[~mask], rows[mask], dataset.categorical_columns) for mask in masks]


def evaluate_split(split, groups, directory):
    """Return the outcome of each method of `groups`. Each is saved in `directory`, and read from there if it exists."""
    outcomes = {}

    def evaluate_methods(methods, split):
        for name, run_method in methods.items():
            path = directory / f"{name}.pickle"
            if not path.exists():
                path.with_suffix(".partial").write_bytes(pickle.dumps(run_method(split)))
                path.with_suffix(".partial").replace(path)
            outcomes[name] = pickle.loads(path.read_bytes())

    directory.mkdir(parents=True, exist_ok=True)
    if "peers" in groups:
        evaluate_methods(PEERS, split)
    if "sparkenc" in groups:
        evaluate_methods({name: SPARKENC_MODES[name] for name in ("default", "tuned")}, split)
    if "linear" in groups:
        evaluate_methods({"tuned linear": SPARKENC_MODES["tuned linear"]}, split)
    if "crosses" in groups:
        evaluate_methods({"tuned": SPARKENC_MODES["tuned"]}, split)
        if crosses := outcomes["tuned"].crosses:
            evaluate_methods(
                {f"{name} + crosses": run for name, run in CROSSED_PEERS.items()}, add_crosses(split, crosses)
            )
        else:
            evaluate_methods(CROSSED_PEERS, split)
            outcomes |= {f"{name} + crosses": outcomes[name] for name in CROSSED_PEERS}
    return outcomes


def evaluate_dataset(name, dataset, options):
    """Return each split with its outcomes. The linear model is scored on the first."""
    results = []
    for index, split in enumerate(split_rows(dataset)[: options.splits]):
        groups = [group for group in options.methods if group != "linear" or not index]
        results.append((split, evaluate_split(split, groups, options.results / name / str(index))))
    print(f"Finished {name}", flush=True)
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="*", help="data sets, 'held-out' or 'design'; the default is all")
    parser.add_argument("--amazon", help="the train.csv of Kaggle's Amazon Employee Access Challenge")
    parser.add_argument(
        "--splits", type=int, choices=range(1, FOLD_COUNT + 1), help="use at most this many splits of each data set"
    )
    parser.add_argument("--methods", nargs="+", choices=METHOD_GROUPS, default=METHOD_GROUPS)
    parser.add_argument(
        "--results",
        type=Path,
        default=Path("build/quality"),
        help="where each result is saved, so that a run resumes; delete it after a change (default: %(default)s)",
    )
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    amazon = {"Amazon access": partial(datasets.load_amazon, options.amazon)} if options.amazon else {}
    halves = {"held-out": datasets.HELD_OUT_LOADERS, "design": datasets.DESIGN_LOADERS | amazon}
    valid_names = [*halves, *halves["held-out"], *halves["design"]]
    if unknown_names := set(options.data) - set(valid_names):
        parser.error(f"unknown data set {min(unknown_names)!r}; choose from {', '.join(valid_names)}")
    for half, loaders in halves.items():
        names = [name for name in loaders if not options.data or {half, name} & set(options.data)]
        if names:
            print_report(half, {name: evaluate_dataset(name, loaders[name](), options) for name in names})


if __name__ == "__main__":
    main()
