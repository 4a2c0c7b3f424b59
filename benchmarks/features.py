"""The `speed` cases that time an encoder or option as a multiple of the default encoder."""

from pyspark.sql import functions as F

import sparkenc
from benchmarks.harness import Implementation, build_fit_transform, compare_implementations
from benchmarks.workload import TEXT, Workload
from sparkenc import CategoricalEncoder, MeanEncoder

COLUMNS = TEXT.columns
CLASS_COUNT = 19


def compare_encoders(title, encoders, frames, options):
    """`encoders` maps a name to an encoder and its maximum cost, as a multiple of the first one's time."""
    implementations = [
        Implementation(name, build_fit_transform(encoder), max_cost=max_cost)
        for name, (encoder, max_cost) in encoders.items()
    ]
    compare_implementations(title, implementations, *frames, options)


def time_features(options):
    """An encoder with several outputs per input gets fewer inputs, so that it has 8 outputs too."""
    encoders = {
        "mean": (MeanEncoder(inputCols=COLUMNS), None),
        "frequency": (sparkenc.FrequencyEncoder(inputCols=COLUMNS), 2),
        "woe": (sparkenc.WoeEncoder(inputCols=COLUMNS), 2),
        "quantile": (sparkenc.QuantileEncoder(inputCols=COLUMNS, labelCol="quantity"), 4),
        "quantile of a continuous label": (sparkenc.QuantileEncoder(inputCols=COLUMNS, labelCol="x0"), 4),
        "binary": (sparkenc.BinaryEncoder(inputCol="c3"), 2),
        "hashing": (sparkenc.HashingEncoder(inputCol="c3", numBuckets=8), 2),
        "contrast": (sparkenc.ContrastEncoder(inputCol="c3", maxCategories=9), 2),
        "parents": (MeanEncoder(inputCols=COLUMNS, parents={"c5": ["c0"]}), 2),
        "labelCols": (MeanEncoder(inputCols=COLUMNS[1::2], labelCols=["label", "x0"]), 2),
        "stats": (MeanEncoder(inputCols=COLUMNS[1::2], stats=["mean", "std"]), 2),
        "loo with noise": (MeanEncoder(inputCols=COLUMNS, method="loo", noise=0.01), 2),
        "sigmoid": (MeanEncoder(inputCols=COLUMNS, blending="sigmoid"), 2),
        "automatic smoothing": (MeanEncoder(inputCols=COLUMNS, smoothing="auto"), 2),
        "minCount": (MeanEncoder(inputCols=COLUMNS, minCount=5), 2),
        "arrays": (MeanEncoder(inputCols=[*COLUMNS[:7], "tags"]), 2),
        f"{CLASS_COUNT} classes of one column": (
            MeanEncoder(inputCol="c5", labelCol="quantity", targetType="multiclass"),
            None,
        ),
    }
    frames = TEXT.read_with_warm_up(options.rows)
    compare_encoders("Other encoders", encoders, [df.withColumn("tags", F.array("c2", "c4")) for df in frames], options)
    encoders = {
        "expanding mean": (MeanEncoder(inputCols=COLUMNS, orderCol="time"), None),
        "gap": (MeanEncoder(inputCols=COLUMNS, orderCol="time", gap=2**30), 2),
        "halfLife": (MeanEncoder(inputCols=COLUMNS, orderCol="time", halfLife=2**36), 2),
    }
    compare_encoders("Options of the expanding mean", encoders, frames, options)


def time_costly_shapes(options):
    """Shapes that cost the most per value, beside the default encoder on the same rows."""
    classes = MeanEncoder(inputCols=COLUMNS[:6], labelCol="quantity", targetType="multiclass")
    encoders = {"mean": (MeanEncoder(inputCols=COLUMNS[:6]), None), f"{CLASS_COUNT} classes": (classes, None)}
    frames = [TEXT.read_frame(options.rows // divisor) for divisor in (5, 20)]
    compare_encoders(f"Six columns of {options.rows // 5:,} rows", encoders, frames, options)
    workload = Workload((2, 10, 50, 200, 1000) * 11)
    encoders = {
        "mean": (MeanEncoder(inputCols=workload.columns), None),
        "expanding mean": (MeanEncoder(inputCols=workload.columns, orderCol="time"), None),
    }
    frames = workload.read_with_warm_up(options.rows // 25)
    compare_encoders(f"55 columns of {options.rows // 25:,} rows", encoders, frames, options)


def time_tuning(options):
    encoders = {"CategoricalEncoder": (CategoricalEncoder(), None), "tune=True": (CategoricalEncoder(tune=True), 5)}
    # The label also depends on a pair of columns, so that tuning adds a cross.
    label = F.expr("IF(pmod(hash(c1, c2), 3) = 0 AND x0 > 0, 1D, label)")
    frames = [df.withColumn("label", label) for df in TEXT.read_with_warm_up(options.rows)]
    compare_encoders("Tuning", encoders, frames, options)
