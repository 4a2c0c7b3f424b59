"""The signatures of a DataFrame as SQL. `signatures.py` has the same arithmetic in NumPy."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from sparkenc._engine.identity.folds import LABEL_DIGEST, ROW_KEY_HASH, prepare_keyed_rows
from sparkenc._engine.identity.key_selection import has_copies
from sparkenc._engine.identity.row_key_spec import RowKeySpec
from sparkenc._engine.identity.signatures import (
    GROUP_BITS,
    IN_BUCKET_BITS,
    INPUT_BITS,
    KEY_BITS,
    LABEL_BITS,
    Checksum,
    Fingerprint,
    Signature,
)
from sparkenc._engine.schema.rows import INPUTS_HASH, LABELS_HASH, SPLIT_VALUE, name_label_column, name_value_column
from sparkenc._engine.schema.spec import SupervisedSpec, TargetSpec
from sparkenc._engine.spark import sql

KEY_ENTRY, LABEL_ENTRY = sql.name_internal("key_entry"), sql.name_internal("label_entry")
_PREFIX, _LABEL, _BUCKET, _INPUTS = map(sql.name_internal, ("prefix", "label", "bucket", "sampled_inputs"))
_LABEL_FIELD = f"coalesce(pmod({_LABEL}, {LABEL_BITS}) + 1, 0L)"
ROW_CHECKSUM = sql.format_checksum(sql.format_hash(INPUTS_HASH, LABELS_HASH))


@dataclass(frozen=True)
class TrainingIdentity:
    """What tells training rows from each other and from new rows."""

    row_key: RowKeySpec
    fingerprint: Fingerprint

    def merge_batch(self, batch: Fingerprint) -> "TrainingIdentity":
        return TrainingIdentity(self.row_key, self.fingerprint.merge(batch)).detect_copies()

    def detect_copies(self) -> "TrainingIdentity":
        """Return this identity with `has_copies` set if the key signature shows copies."""
        if self.row_key.is_keyless or not has_copies(self.fingerprint.keys):
            return self
        return replace(self, row_key=replace(self.row_key, has_copies=True))


def format_key_prefix(row_key: RowKeySpec) -> str:
    """Return SQL for the hash whose `KEY_BITS` start a key hash."""
    return ROW_KEY_HASH if row_key.is_id else sql.format_hash(ROW_KEY_HASH, INPUTS_HASH)


def format_key_hash(prefix: str, inputs: str, target: TargetSpec, column_names: list[str]) -> str:
    """Return SQL for a key hash without its label."""
    fields = [f"({prefix} & {KEY_BITS}L)", f"({inputs} & {INPUT_BITS}L)"]
    if SPLIT_VALUE in column_names and not target.order:
        group = f"coalesce(try_cast({SPLIT_VALUE} AS long), -1L)"
        fields.append(f"(shiftleft({group}, {LABEL_BITS.bit_length()}) & {GROUP_BITS}L)")
    return f"({' | '.join(fields)})"


def format_id_hash(id_hash: str) -> str:
    """Return SQL for the key hash that a sampled row would have with one of the `other_ids` of `add_entries`."""
    return f"({id_hash} & {KEY_BITS}L | {_INPUTS} & {INPUT_BITS}L | {_LABEL_FIELD})"


def add_entries(
    keyed: DataFrame, target: TargetSpec, row_key: RowKeySpec, limit: str, other_ids: Iterable[str] = ()
) -> DataFrame:
    """Add each row's hash or bucket in both signatures, as `KEY_ENTRY` and `LABEL_ENTRY`. `limit` is SQL.

    An entry is null where the row lacks its columns. Where an id and `bucket_input` exist, most rows fall in a bucket
    without a hash of their inputs, which Spark then does not compute.
    """
    names = keyed.columns
    has_no_label = " AND ".join(f"{name_label_column(index)} IS NULL" for index in range(len(target.labels)))
    label = f"IF({has_no_label}, NULL, {LABEL_DIGEST})" if LABEL_DIGEST in names else "bigint(NULL)"
    bucket = INPUTS_HASH if row_key.bucket_input is None else sql.format_hash(name_value_column(row_key.bucket_input))
    prefix = format_key_prefix(row_key) if ROW_KEY_HASH in names else "bigint(NULL)"
    label_bucket = f"({bucket} ^ shiftleft({_LABEL}, 1)) & {~IN_BUCKET_BITS}L" if LABEL_DIGEST in names else _LABEL
    key_hash = f"{format_key_hash(_PREFIX, _INPUTS, target, names)} | {_LABEL_FIELD}"
    label_hash = f"{_BUCKET} | (({_INPUTS} ^ shiftleft({_LABEL}, 1)) & {IN_BUCKET_BITS}L)"
    steps = [
        {_PREFIX: prefix, _LABEL: label},
        {_BUCKET: label_bucket},
        {_INPUTS: f"IF({sql.format_call('least', [_PREFIX, _BUCKET, *other_ids])} <= {limit}, {INPUTS_HASH}, 0L)"},
        {
            name: f"IF(({value}) <= {limit}, {value}, ({value}) | {IN_BUCKET_BITS}L)"
            for name, value in {KEY_ENTRY: key_hash, LABEL_ENTRY: label_hash}.items()
        },
    ]
    for step in steps:
        keyed = keyed.selectExpr("*", *sql.format_aliases(step))
    return keyed


def explode_entries(rows: DataFrame, *carried: str, has_key_entry: str = "true") -> DataFrame:
    """Return a row of `kind` 1 for each label `entry`, and one of `kind` 0 for each key entry where `has_key_entry`."""
    entries = f"IF({has_key_entry}, array({LABEL_ENTRY}, {KEY_ENTRY}), array({LABEL_ENTRY}))"
    exploded = rows.selectExpr(f"posexplode_outer({entries}) AS (position, entry)", *carried)
    return exploded.selectExpr("1 - position AS kind", "entry", *carried)


def compute_row_checksum(df: DataFrame, spec: SupervisedSpec) -> Checksum:
    """Return the checksum of a batch for a fingerprint that `sums_row_hashes`."""
    return Checksum(*prepare_keyed_rows(df, spec, RowKeySpec()).selectExpr("count(*)", ROW_CHECKSUM).collect()[0])


def read_signatures(entries: pa.Table, threshold: int) -> list[Signature]:
    """Return the key signature and the label signature from the columns `kind`, `entry` and `count`."""
    entries = entries.filter(entries["entry"].is_valid())
    kinds, hashes, counts = (entries[name].to_numpy() for name in ("kind", "entry", "count"))
    return [Signature.from_hashes(hashes[kinds == kind], counts[kinds == kind], threshold) for kind in (0, 1)]


def write_signatures(fingerprint: Fingerprint) -> pa.Table:
    """Return the table that `read_signatures` reads."""
    return pa.concat_tables(
        pa.table({"kind": np.full(len(each.hashes), kind, np.int32), "entry": each.hashes, "count": each.counts})
        for kind, each in enumerate([fingerprint.keys, fingerprint.labels])
        if each
    )
