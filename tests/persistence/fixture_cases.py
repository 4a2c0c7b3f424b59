"""The models that are recorded for each saved-model format, and the rows whose outputs are recorded with them."""

import numpy as np

import sparkenc
from sparkenc import (
    CategoricalEncoder,
    HashingEncoder,
    LabelEncoder,
    MeanEncoder,
    OneHotEncoder,
    RandomEffectEncoder,
    WoeEncoder,
)

TRAINING_ROW_COUNT, NEW_ROW_COUNT, RECORDED_ROW_COUNT = 1500, 40, 12
LABEL_COLUMNS = ["label", "grade"]


def create_rows(spark, first_id, row_count, level_count):
    """Return rows that depend on `id` alone, so that every Spark version creates the same ones."""
    return spark.range(first_id, first_id + row_count, 1, 1).selectExpr(
        "id",
        f"nullif(concat('city', pmod(hash(id, 1), {level_count})), 'city2') AS city",
        "pmod(hash(id, 2), 6) AS shop",
        "pmod(hash(id, 3), 3) AS fold",
        "date_add(DATE'2024-01-01', int(id div 50)) AS day",
        "timestamp_seconds(1700000000 + pmod(hash(id, 4), 3) * 3600) AS moment",
        "pmod(hash(id, 5), 8) / 2D AS price",
        "slice(array('a', concat('t', pmod(hash(id, 6), 3))), 1, pmod(hash(id, 7), 3)) AS tags",
        "double(pmod(hash(id, 8), 10) < IF(pmod(hash(id, 2), 2) = pmod(hash(id, 3), 3), 8, 2)) AS label",
        "concat('g', pmod(hash(id, 9), 3)) AS grade",
    )


def create_training_rows(spark):
    return create_rows(spark, 0, TRAINING_ROW_COUNT, 30)


def create_new_rows(spark):
    """Return unlabelled rows that follow the training rows in time, some with unseen categories."""
    return create_rows(spark, 5000, NEW_ROW_COUNT, 40).drop(*LABEL_COLUMNS)


def flatten_outputs(rows, names):
    """Return the columns `names` of each row as one list of numbers."""
    return [
        np.hstack([row[name].toArray() if hasattr(row[name], "toArray") else row[name] for name in names]).tolist()
        for row in rows
    ]


def compute_outputs(model, df):
    """Return the names of the columns that `model` adds, and their values in the rows with the lowest ids."""
    encoded = model.transform(df)
    names = encoded.columns[len(df.columns) :]
    return names, flatten_outputs(sorted(encoded.collect(), key=lambda row: row.id)[:RECORDED_ROW_COUNT], names)


def _fit_combined(df):
    return sparkenc.combine([WoeEncoder(inputCol="city").fit(df), LabelEncoder(inputCol="shop").fit(df)])


def _fit_and_update(df):
    return MeanEncoder(inputCol="city").fit(df.where("id < 1000")).update(df.where("id >= 1000"))


FIT_FUNCTIONS = {
    "tuned": CategoricalEncoder(inputCols=["city", "shop", "fold"], tune=True).fit,
    "stratified": MeanEncoder(inputCol="city", stratify=True, noise=0.01).fit,
    "ordered": CategoricalEncoder(inputCol="city", orderCol="day", gap="2 days", halfLife="7 days").fit,
    "shuffled": MeanEncoder(inputCol="city", method="expanding").fit,
    "leave_one_out": MeanEncoder(inputCol="city", method="loo", blending="sigmoid").fit,
    "grouped": MeanEncoder(inputCol="shop", foldBy=["city"], labelCol="grade").fit,
    "given_folds": MeanEncoder(inputCol="moment", foldCol="fold", labelCols=["label", "grade"]).fit,
    "keyless": lambda df: MeanEncoder(inputCol="city").fit(df.select("city", "label")),
    "arrays": MeanEncoder(inputCol="tags").fit,
    "vectors": OneHotEncoder(inputCols=["shop", "tags"], vector=True).fit,
    "assembled": CategoricalEncoder(inputCol="city", featuresCol="features", numericCols=["price"]).fit,
    "hashed_numbers": HashingEncoder(inputCols=["price", "moment"], numBuckets=5, vector=True).fit,
    "mapped": LabelEncoder(inputCol="fold", mapping={2: 0, 0: 5, 1: 7}).fit,
    "combined": _fit_combined,
    "updated": _fit_and_update,
    # From format 2.
    "periods": MeanEncoder(
        inputCol="city", orderCol="day", period="7 days", windows=["14 days"], stats=["mean", "recency"]
    ).fit,
    "effects": RandomEffectEncoder(inputCols=["city", "shop"]).fit,
    "derived": MeanEncoder(inputCols=["price", "moment"], numBins={"price": 3}, dateParts=["hour"]).fit,
    "normalized": LabelEncoder(inputCol="city", textNormalization=["trim"], nullValues=["city3"], minCount=0.03).fit,
}
