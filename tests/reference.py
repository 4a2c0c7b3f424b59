"""Naive row-by-row reference implementations of the formulas."""

import numpy as np
import pandas as pd


def match_category(train, row, columns):
    matches = np.ones(len(train), bool)
    for name in columns:
        matches &= (train[name].isna() if pd.isna(row[name]) else train[name] == row[name]).to_numpy()
    return matches


def select_visible_rows(train, row, method, gap=0):
    """Return the training rows whose labels `method` may use for `row`."""
    if method == "new" or (pd.isna(row["label"]) and method != "expanding"):
        return train
    if method == "kfold":
        return train[train["fold"] != row["fold"]]
    if method == "loo":
        return train[train["id"] != row["id"]]
    return train[(train["time"] < row["time"]) & (train["time"] <= row["time"] - gap)]


def estimate_smoothing(train, columns, weights):
    train = train.assign(w=weights)[weights > 0]
    groups = [group for _, group in train.groupby(columns, dropna=False)]
    degrees_of_freedom = len(train) - len(groups)
    if degrees_of_freedom < 30:
        return 5.0
    means = np.array([np.average(group["label"], weights=group["w"]) for group in groups])
    sizes = np.array([group["w"].sum() for group in groups])
    within = (
        sum((g["w"] * (g["label"] - m) ** 2).sum() for g, m in zip(groups, means, strict=True)) / degrees_of_freedom
    )
    between_sum_of_squares = (sizes * (means - np.average(means, weights=sizes)) ** 2).sum()
    between = (between_sum_of_squares - (len(groups) - 1) * within) / (sizes.sum() - (sizes**2).sum() / sizes.sum())
    return float(np.clip(within / between, 1, 1000)) if between > 0 else 1000.0


def compute_means(
    train, rows, columns, method, smoothing=5.0, prior=None, weighted=False, parents=(), gap=0, half_life=None
):
    labelled = train[train["label"].notna()]

    def compute_weights(visible_rows, now):
        decay = 0.5 ** ((now - visible_rows["time"]) / half_life) if half_life else 1
        return (visible_rows["weight"] if weighted else pd.Series(1.0, visible_rows.index)) * decay

    result, alphas, hierarchy = [], {}, [*columns, *parents]
    for row in rows.to_dict("records"):
        visible_rows, max_time = select_visible_rows(labelled, row, method, gap), train["time"].max()
        prior_rows = labelled if method == "expanding" else visible_rows
        value = (
            np.average(prior_rows["label"], weights=compute_weights(prior_rows, max_time)) if prior is None else prior
        )
        for depth in reversed(range(len(parents) + 1)):
            alpha = smoothing
            if smoothing == "auto":
                key = (len(prior_rows), prior_rows["id"].sum(), depth)
                alpha = alphas[key] = alphas.get(key) or estimate_smoothing(
                    prior_rows, hierarchy[depth:], compute_weights(prior_rows, max_time)
                )
            category_rows = visible_rows[match_category(visible_rows, row, hierarchy[depth:])]
            w = compute_weights(category_rows, row["time"] if method == "expanding" else max_time)
            if w.sum() + alpha:
                value = ((w * category_rows["label"]).sum() + alpha * value) / (w.sum() + alpha)
        result.append(value)
    return result
