"""The lookup tables of a model: their names and columns, and their rows as Arrow tables."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sparkenc.exceptions import InvalidParameterError
from sparkenc.local.categories import CategoryParser
from sparkenc.local.datasets import EncoderData
from sparkenc.local.description import EncoderDescription, Encoding, Feature, InputColumn

DEFAULT_PREFIX = "sparkenc_"
# With the default prefix and a numeric suffix, this stays within PostgreSQL's limit of 63 bytes.
_MAX_STEM_CHARACTERS = 40
_PREFIX = re.compile(r"(?:\w+\.){0,2}\w*", re.ASCII)
_ARROW_TYPES = {
    "string": pa.string(),
    "boolean": pa.bool_(),
    "long": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "date": pa.timestamp("us"),
    "timestamp_ntz": pa.timestamp("us"),
    "timestamp": pa.timestamp("us", "UTC"),
}


@dataclass(frozen=True)
class ValueColumn:
    """A column computed from value `value_index` of `encoding`: that value, or whether it equals `indicated_index`.

    `feature_value_index` counts the values of all the feature's encodings.
    """

    name: str
    encoding: Encoding
    value_index: int
    feature_value_index: int
    indicated_index: int | None

    def compute_values(self, feature_values: np.ndarray) -> np.ndarray:
        """Return this column from a matrix of the feature's values."""
        values = feature_values[:, self.feature_value_index]
        column = values if self.indicated_index is None else values == self.indicated_index
        return column.astype(np.int32 if self.encoding.is_integer else float)


@dataclass(frozen=True)
class LookupTable:
    """One level of a feature of the encoder `encoder_index`. `keys` maps each key column to its input."""

    name: str
    encoder_index: int
    feature: Feature
    level: int
    keys: dict[str, InputColumn]
    value_columns: list[ValueColumn]

    @property
    def non_null_key_indices(self) -> range:
        """The keys in which null has no row, because `handleMissing` replaces the outputs of that category."""
        feature = self.feature
        omits_null = feature.handle_missing != "category" and not feature.is_array and self.level == 0
        return range(len(feature.own_inputs) if omits_null else 0)


def plan_lookup_tables(descriptions: Sequence[EncoderDescription], prefix: str = DEFAULT_PREFIX) -> list[LookupTable]:
    """Return the tables of these encoders. A hashed feature has none."""
    if not isinstance(prefix, str) or not _PREFIX.fullmatch(prefix):
        raise InvalidParameterError(
            f"prefix must consist of ASCII letters, digits and underscores, optionally after a catalog and a schema, "
            f"got {prefix!r}. Use a prefix such as 'churn_' or 'features.churn_'."
        )
    tables: list[LookupTable] = []
    table_names: set[str] = set()
    for encoder_index, description in enumerate(descriptions):
        for feature in description.features:
            value_columns = list(_list_value_columns(feature))
            stem = re.sub(r"[^a-z0-9]+", "_", feature.name.lower()).strip("_")[:_MAX_STEM_CHARACTERS] or "column"
            for level in range(len(feature.cardinalities)):
                name = _reserve_name(prefix + stem + (f"_parent_{level}" if level else ""), table_names)
                column_names = {column.name.lower() for column in value_columns}
                keys = {_reserve_name(re.sub("[.`]", "_", c.name), column_names): c for c in feature.inputs[level:]}
                tables.append(LookupTable(name, encoder_index, feature, level, keys, value_columns))
    return tables


def create_arrow_tables(encoders: Sequence[EncoderData], prefix: str = DEFAULT_PREFIX) -> dict[str, pa.Table]:
    """Return each lookup table by name, with typed keys and final values."""
    arrow_tables = {}
    for table in plan_lookup_tables([data.description for data in encoders], prefix):
        stored = encoders[table.encoder_index].select_level(table.feature, table.level)
        keys = dict(zip(table.keys, map(_parse_keys, table.keys.values(), stored.key_texts), strict=True))
        values = {column.name: column.compute_values(stored.values) for column in table.value_columns}
        rows = pa.table(keys | values)
        for index in table.non_null_key_indices:
            rows = rows.filter(rows[index].is_valid())
        arrow_tables[table.name] = rows
    return arrow_tables


def _list_value_columns(feature: Feature) -> Iterator[ValueColumn]:
    start = 0
    for encoding in feature.encodings:
        for index, name in enumerate(encoding.output_names):
            if encoding.is_vector:
                yield ValueColumn(f"{name}_index", encoding, 0, start, None)
            elif encoding.indicator_size:
                yield ValueColumn(name, encoding, 0, start, index)
            else:
                yield ValueColumn(name, encoding, index, start + index, None)
        start += encoding.value_count


def _reserve_name(name: str, reserved_names: set[str]) -> str:
    """Return `name`, with a number if it is among the lower-case `reserved_names`, and add the result to them."""
    candidate, number = name, 1
    while candidate.lower() in reserved_names:
        number += 1
        candidate = f"{name}_{number}"
    reserved_names.add(candidate.lower())
    return candidate


def _parse_keys(column: InputColumn, texts: pa.Array) -> pa.Array:
    arrow_type = _ARROW_TYPES.get(column.sql_type) or pa.decimal128(*map(int, re.findall(r"\d+", column.sql_type)))
    keys = pa.array(CategoryParser(column).parse_stored_texts(texts), arrow_type)
    return keys.cast(pa.date32()) if column.sql_type == "date" else keys
