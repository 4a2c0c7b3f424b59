"""Point-in-time statistics, row by row and as plainly as they can be written. Times are integers."""

import numpy as np
import pandas as pd

from tests.reference import match_category


def compute_statistics(train, rows, columns, gap=0, period=None, half_life=None, window=None, weighted=False):
    """Return each row's `mean` (smoothing 2, prior 0.5), `count`, `sum`, `freq` and `recency`."""
    length, result = period or 1, []
    train_periods = train["time"] // length
    final_period = train_periods.max() + 1
    for row in rows.to_dict("records"):
        first_hidden_period = min((row["time"] - max(gap, 1) + 1) // length, final_period)
        is_visible = train_periods < first_hidden_period
        now = first_hidden_period * length if period else min(row["time"], final_period)
        latest = train_periods[is_visible & match_category(train, row, columns)].max() * length
        if window:
            is_visible &= train_periods >= first_hidden_period - window // length
        visible = train[is_visible]
        as_of = now - 1 if period else min(now, final_period - 1)
        decay = 0.5 ** ((as_of - visible["time"]) / half_life) if half_life else pd.Series(1.0, visible.index)
        is_own = match_category(visible, row, columns)
        weights = (decay * visible["label"].notna() * (visible["weight"] if weighted else 1))[is_own]
        total = (weights * visible["label"][is_own]).sum()
        result.append(
            {
                "mean": (total + 2 * 0.5) / (weights.sum() + 2),
                "count": weights.sum(),
                "sum": total,
                "freq": decay[is_own].sum() / decay.sum() if len(visible) else 0.0,
                "recency": -1 if np.isnan(latest) else now - latest,
            }
        )
    return pd.DataFrame(result)
