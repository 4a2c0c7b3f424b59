"""An encoder's description together with its numbers, as Arrow data in memory."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkenc.local.description import EncoderDescription, Feature

VALUES_SCHEMA = pa.schema(
    {"encoding": pa.int32(), "level": pa.int32(), "category": pa.list_(pa.string()), "outputs": pa.list_(pa.float64())}
)
COUNTS_SCHEMA = pa.schema({"feature": pa.int32(), "category": pa.list_(pa.string()), "count": pa.float64()})


@dataclass(frozen=True)
class LevelValues:
    """One level of a feature: the text of each key column, and the values of all encodings side by side."""

    key_texts: list[pa.Array]
    values: np.ndarray


@dataclass(frozen=True)
class EncoderData:
    """`values` has `VALUES_SCHEMA`, with a null category for unseen ones. `counts` has `COUNTS_SCHEMA`."""

    description: EncoderDescription
    values: pa.Table
    counts: pa.Table

    def select_level(self, feature: Feature, level: int) -> LevelValues:
        """Return the categories of one level of `feature`, in the order of their text."""
        key_names = [str(index) for index in range(len(feature.inputs) - level)]
        blocks = []
        for encoding in feature.encodings:
            is_selected = (pc.field("encoding") == encoding.index) & (pc.field("level") == level)
            rows = self.values.filter(is_selected & pc.field("category").is_valid())
            keys = pa.table({name: pc.list_element(rows["category"], int(name)) for name in key_names})
            # Spark writes each encoding's rows in no particular order.
            order = pc.sort_indices(keys, [(name, "ascending") for name in key_names])
            outputs = pc.list_flatten(rows["outputs"]).to_numpy().reshape(len(rows), encoding.value_count)
            blocks.append(outputs[order.to_numpy()])
        return LevelValues([column.combine_chunks() for column in keys.take(order).columns], np.hstack(blocks))

    def select_unseen_values(self, feature: Feature) -> np.ndarray:
        """Return the values of a category that no level of `feature` has."""
        rows = self.values.filter(pc.field("category").is_null() & (pc.field("level") == 0)).to_pydict()
        outputs = dict(zip(rows["encoding"], rows["outputs"], strict=True))
        return np.hstack([outputs[encoding.index] for encoding in feature.encodings])

    def count_categories(self, input_name: str) -> tuple[pa.Array, np.ndarray]:
        """Return the text of each category of an input, and its number of training rows."""
        feature_index, part_index = self.description.count_sources[input_name]
        rows = self.counts.filter(pc.field("feature") == feature_index)
        parts = pa.table({"text": pc.list_element(rows["category"], part_index), "count": rows["count"]})
        totals = parts.group_by("text").aggregate([("count", "sum")])
        return totals["text"].combine_chunks(), totals["count_sum"].to_numpy()
