"""Rows on which one of tuning's changes is right."""

import numpy as np
import pandas as pd


def generate_confounded_rows(row_count=4000):
    """Each pupil has few teachers, so the mean of one includes the effects of the other."""
    random = np.random.default_rng(0)
    pupils = random.integers(0, 400, row_count)
    teachers = (pupils // 4 + random.choice([0, 7, 31], row_count)) % 100
    label = random.normal(size=400)[pupils] + random.normal(size=100)[teachers] + random.normal(0, 0.3, row_count)
    others = {"kind": random.integers(0, 2, row_count), "price": random.uniform(0, 100, row_count)}
    return pd.DataFrame({"id": range(row_count), "pupil": pupils, "teacher": teachers, **others, "label": label})


def generate_drifting_rows(row_count=4000):
    """Each category has a level, and a trend that is unrelated to it. That of category 0 rises."""
    random = np.random.default_rng(0)
    codes, times = random.integers(0, 16, row_count), random.integers(0, 640, row_count)
    label = 1 + np.cos(codes * 2.0) * times / 200 + np.sin(codes * 5.0) * 2 + random.normal(0, 0.5, row_count)
    return pd.DataFrame({"id": range(row_count), "c": codes, "time": times, "label": label})


def generate_sparse_rows(effect_std, row_count=20_000):
    """With noise of variance 1, the optimal smoothing is 1 / effect_std ** 2."""
    random = np.random.default_rng(0)
    is_frequent = random.random(row_count) < 0.5
    codes = np.where(is_frequent, random.integers(0, 50, row_count), random.integers(50, 2000, row_count))
    label = random.normal(0, effect_std, 2000)[codes] + random.normal(size=row_count)
    return pd.DataFrame({"id": range(row_count), "c": codes, "label": label})


def generate_weak_rows(row_count=3000):
    """Four columns have small additive effects, so trees mostly fit noise in their separate encodings."""
    random = np.random.default_rng(0)
    codes = {name: random.integers(0, size, row_count) for name, size in zip("abcd", (30, 60, 90, 8), strict=True)}
    label = sum(random.normal(0, 0.25, 90)[each] for each in codes.values()) + random.normal(size=row_count)
    return pd.DataFrame({"id": range(row_count), **codes, "label": label})


def generate_turnover_rows(player_count=800):
    """Each player has 8 seasons and scores low in the first, so an unseen player is a novice only in training."""
    random = np.random.default_rng(0)
    players, seasons = np.divmod(np.arange(player_count * 8), 8)
    label = random.normal(size=player_count)[players] - 3 * (seasons == 0) + random.normal(0, 0.5, len(players))
    times = random.integers(0, 100, player_count)[players] + seasons
    return pd.DataFrame({"id": range(len(players)), "player": players, "time": times, "label": label})
