"""The rows and encoders of the parity test."""

import datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa

import sparkenc

MOMENTS = [
    datetime.datetime(1969, 12, 31, 23, 59, 59, 5),
    datetime.datetime(2024, 1, 1),
    datetime.datetime(2024, 7, 1, 0, 10),
]
# The last value of each column is left out of the training rows.
VALUES = {
    "text": pa.array(["", "None", "0", "서울", "it's", "a\x1fb", "unseen"]),
    "long": pa.array([0, -7, 2**53, 2**53 + 1, 2**62]),
    "double": pa.array([0.1, -0.0, 2e23, np.inf, np.nan, 1e-7, 4006381333931.0, 5.0], from_pandas=False),
    "float": pa.array([0.1, 3.0, 1e10, 0.7], pa.float32()),
    "flag": pa.array([True, False]),
    "decimal": pa.array([Decimal("1.50"), Decimal("0.00"), Decimal("-20.25"), Decimal("3.00")]),
    "date": pa.array([datetime.date(1970, 1, 1), datetime.date(2024, 2, 29), datetime.date(2030, 1, 1)]),
    "instant": pa.array(MOMENTS, pa.timestamp("us", "UTC")),
    "clock": pa.array(MOMENTS, pa.timestamp("us")),
    "tags": pa.array([["a", "b", "a"], [], ["b", None], [None], ["c", "C "], ["a", "unseen"]]),
    "messy": pa.array(["New York", "\vnew\u00a0YORK\u3000", " N/A", "İ", "i\u0307", "ΟΔΟΣ", "οδος", "vf", "unseen"]),
    "accent": pa.array(["\u00e9", "e\u0301", "e", "\u00c9"]),
}
KEY_COLUMNS = [name for name in VALUES if name not in ("messy", "accent")]
CROSSES = [["text", "long"], ["date", "flag", "double"]]

ENCODERS = {
    "mean": sparkenc.MeanEncoder(inputCols=KEY_COLUMNS, crosses=CROSSES),
    "hierarchy": sparkenc.MeanEncoder(inputCol="text", parents={"text": ["long", "flag"]}, minCount=2),
    "hashing": sparkenc.HashingEncoder(inputCols=KEY_COLUMNS, crosses=CROSSES, numBuckets=3),
    "onehot": sparkenc.OneHotEncoder(inputCols=["tags", "float"], crosses=CROSSES[:1], maxCategories=4, dropFirst=True),
    "label": sparkenc.LabelEncoder(inputCols=["double", "instant"], crosses=CROSSES[:1]),
    "binary": sparkenc.BinaryEncoder(inputCols=["decimal", "text"], gray=True),
    "contrast": sparkenc.ContrastEncoder(inputCols=["clock", "flag"], contrast="polynomial"),
    "woe": sparkenc.WoeEncoder(inputCols=["long", "tags"]),
    "quantile": sparkenc.QuantileEncoder(inputCol="date", labelCol="amount"),
    "effect": sparkenc.RandomEffectEncoder(inputCols=["text", "date"], penalty=2, handleMissing="null"),
    "frequency": sparkenc.FrequencyEncoder(
        inputCols=["messy", "tags"], textNormalization=["trim", "lower"], nullValues=["n/a"]
    ),
    "composed": sparkenc.FrequencyEncoder(inputCol="accent", textNormalization=["nfc"]),
    "auto": sparkenc.CategoricalEncoder(
        inputCols=["text", "long"], fewLevels=5, featuresCol="features", numericCols=["amount", "float"]
    ),
    "vectors": sparkenc.OneHotEncoder(inputCols=["text", "tags"], vector=True),
    "missing_null": sparkenc.OneHotEncoder(
        inputCols=["tags", "double"], crosses=[["flag", "date"]], handleMissing="null"
    ),
    "missing_zeros": sparkenc.MeanEncoder(
        inputCols=["tags", "text"], parents={"text": ["flag"]}, handleMissing="zeros"
    ),
    "missing_vectors": sparkenc.HashingEncoder(inputCols=["tags", "long"], vector=True, handleMissing="null"),
    "bins": sparkenc.MeanEncoder(
        inputCols=["long", "double", "float", "decimal"],
        crosses=[["text", "amount"]],
        numBins=4,
        textNormalization=["trim"],
    ),
    "date_parts": sparkenc.LabelEncoder(
        inputCols=["date", "instant", "clock"],
        crosses=[["flag", "instant_hour"]],
        dateParts={"date": ["week", "weekday"], "instant": ["year", "day", "hour"], "clock": ["dayofyear", "minute"]},
    ),
    "shared": sparkenc.LabelEncoder(
        inputCols=["text", "accent", "long"],
        sharedCategories=[["text", "accent"]],
        minCount={"text": 0.07, "accent": 0.07, "long": 17},
    ),
}
# The dialects that must refuse a case.
REFUSED_DIALECTS = {
    "hashing": ["duckdb", "postgres"],
    **dict.fromkeys(["vectors", "missing_vectors"], ("spark", "duckdb", "postgres")),
}


def generate_table(row_count, seed, has_unseen):
    random = np.random.default_rng(seed)
    columns = {
        "id": np.arange(row_count),
        "label": random.integers(0, 2, row_count),
        "amount": random.random(row_count),
    }
    for name, values in VALUES.items():
        indices = random.integers(0, len(values) - (not has_unseen), row_count)
        columns[name] = values.take(pa.array(indices, mask=random.random(row_count) < 0.15))
    return pa.table(columns)
