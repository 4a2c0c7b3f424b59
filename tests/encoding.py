"""Helpers that fit an encoder on `train` and collect its outputs for `df`, which defaults to `train`."""

from sparkenc import FrequencyEncoder, MeanEncoder
from tests.frames import collect_column, collect_in_order


def encode_outputs(encoder, train, df=None):
    """Return the output columns as a pandas frame, in row order."""
    model = encoder.fit(train)
    return collect_in_order(model.transform(train if df is None else df))[model.getOutputCols()]


def encode_counts(train, df=None, **params):
    """Return the training count of each row's category, in row order. The input defaults to the column `c`."""
    encoder = FrequencyEncoder(**(params or {"inputCol": "c"}), normalize=False)
    return encode_outputs(encoder, train, df).iloc[:, 0].tolist()


def encode_sorted(train, df=None, sort_by="id", **params):
    """Return the first output of a MeanEncoder, sorted by `sort_by`. It defaults to column `c` and no smoothing."""
    model = MeanEncoder(**{"inputCol": "c", "smoothing": 0} | params).fit(train)
    return collect_column(model.transform(train if df is None else df), model.getOutputCols()[0], sort_by)


def encode_in_order(train, df=None, **params):
    """Return what `encode_sorted` does, in row order."""
    return encode_sorted(train, df, sort_by=None, **params)


def get_selected_encodings(model):
    """Return the encodings that a CategoricalEncoderModel selected for each column, joined by "+"."""
    return {row["column"]: "+".join(row["encodings"]) for row in model.explain().rows}
