"""The tables of the quality benchmark, as Markdown. `results` maps a data set to its splits and their outcomes."""

import numpy as np
from scipy.stats import rankdata

BOOTSTRAP_SAMPLE_COUNT = 1000
INTERVAL_PERCENTILES = (2.5, 97.5)

PEER_COLUMNS = ["scikit-learn", "category_encoders", "LightGBM"]
CROSSED_COLUMNS = [f"{name} + crosses" for name in PEER_COLUMNS]
COMPARISONS = [("default", "scikit-learn"), ("tuned", "default"), ("tuned", "CatBoost")]


def compute_metric(labels, predictions, is_binary):
    """Return the AUC or the R² of each row of the two matrices."""
    if not is_binary:
        return 1 - np.mean((labels - predictions) ** 2, axis=1) / labels.var(axis=1)
    positive_count, negative_count = labels.sum(axis=1), (1 - labels).sum(axis=1)
    rank_sum = (rankdata(predictions, axis=1) * labels).sum(axis=1)
    return (rank_sum - positive_count * (positive_count + 1) / 2) / (positive_count * negative_count)


def compute_scores(splits, method, learner="trees", is_resampled=False):
    """Return the mean score over the splits: of the held-out rows, or of the same bootstrap samples for each method."""
    generator, scores = np.random.default_rng(0), []
    for split, outcomes in splits:
        labels, predictions = split.held_out["label"].to_numpy(), outcomes[method].predictions[learner]
        row_count = len(labels)
        shape = BOOTSTRAP_SAMPLE_COUNT, row_count
        indices = generator.integers(row_count, size=shape) if is_resampled else np.arange(row_count)[None]
        scores.append(compute_metric(labels[indices], predictions[indices], split.dataset.is_binary))
    return np.mean(scores, axis=0)


def list_methods(splits, column):
    """Return the methods that ran for a column of a table. That of category_encoders shows the best of several."""
    if not column.startswith("category_encoders"):
        return [column] if column in splits[0][1] else []
    return [name for name in splits[0][1] if name.startswith("ce.") and ("+" in name) == ("+" in column)]


def format_score(splits, column, learner="trees"):
    scores = [compute_scores(splits, method, learner)[0] for method in list_methods(splits, column)]
    return f"{max(scores):.3f}" if scores else "-"


def format_difference(splits, method, reference):
    """Return the difference and its interval, in bold if the interval excludes zero."""
    if not {method, reference} <= splits[0][1].keys():
        return "-"
    observed, resampled = (
        compute_scores(splits, method, is_resampled=flag) - compute_scores(splits, reference, is_resampled=flag)
        for flag in (False, True)
    )
    low, high = np.percentile(resampled, INTERVAL_PERCENTILES)
    difference = f"**{observed[0]:+.3f}**" if low > 0 or high < 0 else f"{observed[0]:+.3f}"
    return f"{difference} ({low:+.3f}, {high:+.3f})"


def format_cpu_seconds(splits, method):
    if method not in splits[0][1]:
        return "-"
    return f"{np.median([outcomes[method].cpu_seconds for _, outcomes in splits]):.1f}"


def print_table(title, header, results, format_cells):
    rows = [["Data", *header], ["---"] * (len(header) + 1)]
    rows += [[name, *format_cells(splits)] for name, splits in results.items()]
    print(f"\n{title}\n", *(f"| {' | '.join(row)} |" for row in rows), sep="\n", flush=True)


def print_report(half, results):
    tree_columns = ["tuned", "default", "CatBoost", *PEER_COLUMNS, *CROSSED_COLUMNS]
    linear_columns = ["tuned linear", *PEER_COLUMNS[:2], *CROSSED_COLUMNS[:2]]
    timed_methods = ["default", "tuned", "tuned linear", "scikit-learn", "LightGBM", "CatBoost"]
    print_table(
        f"{half}: trees",
        ["Rows", "Metric", *tree_columns],
        results,
        lambda splits: [
            f"{len(splits[0][0].dataset.rows):,}",
            "AUC" if splits[0][0].dataset.is_binary else "R²",
            *(format_score(splits, column) for column in tree_columns),
        ],
    )
    print_table(
        f"{half}: differences under trees",
        [" minus ".join(pair) for pair in COMPARISONS],
        results,
        lambda splits: [format_difference(splits, *pair) for pair in COMPARISONS],
    )
    print_table(
        f"{half}: a linear model",
        linear_columns,
        results,
        lambda splits: [format_score(splits[:1], column, "linear") for column in linear_columns],
    )
    print_table(
        f"{half}: CPU seconds",
        timed_methods,
        results,
        lambda splits: [format_cpu_seconds(splits[:1] if "linear" in name else splits, name) for name in timed_methods],
    )
