"""Two measures of what an output reveals of a label that is noise."""

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.tree import DecisionTreeClassifier

from tests.frames import collect_in_order


def assert_no_leak(encoded, output="shop_mean", label="label"):
    """Check that neither a line nor a tree predicts the label of the training rows, each copy counted once.

    The column `origin` of the generated rows is no input, so it travels in the map `truth`, which is never a key.
    """
    rows = collect_in_order(encoded.selectExpr(f"{output} AS output", "truth.origin", f"truth.{label} AS label"))
    rows = rows[rows["origin"] >= 0].drop_duplicates("origin")
    is_positive = rows["label"] > np.median(np.unique(rows["label"]))
    # Four standard errors of each measure.
    assert abs(rows["output"].corr(rows["label"])) < 4 / np.sqrt(len(rows))
    tree = DecisionTreeClassifier(min_samples_leaf=20, random_state=0)
    scores = cross_val_predict(
        tree, rows[["output"]], is_positive, groups=rows["origin"], cv=GroupKFold(3), method="predict_proba"
    )
    standard_error = np.sqrt(len(rows) / (12 * is_positive.sum() * (~is_positive).sum()))
    assert roc_auc_score(is_positive, scores[:, 1]) < 0.5 + 4 * standard_error
