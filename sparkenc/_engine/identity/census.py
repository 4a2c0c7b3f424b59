"""What `fit` learns about the rows besides their statistics. Each row emits entries, which an aggregation counts.

Hashes are sampled at a rate that depends on the number of rows. If that is unknown, each row assumes that the
partitions before its own have at least as many rows as precede it there. That samples more than is needed, and the
surplus is dropped once the rows are counted.
"""

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from sparkenc._config.detection import DETECTION
from sparkenc._engine.identity import fingerprint as fingerprints
from sparkenc._engine.identity import folds
from sparkenc._engine.identity.row_key_spec import RowKeySpec
from sparkenc._engine.identity.signatures import (
    BUCKET_COUNT,
    IN_BUCKET_BITS,
    KEY_BITS,
    MAX_HASH,
    Checksum,
    Fingerprint,
    Signature,
    compute_threshold,
)
from sparkenc._engine.schema.columns import ColumnResolver
from sparkenc._engine.schema.rows import name_label_column
from sparkenc._engine.schema.spec import SupervisedSpec
from sparkenc._engine.schema.target_profile import format_is_outlier
from sparkenc._engine.spark import sql
from sparkenc._engine.spark.arrow import collect_arrow
from sparkenc._engine.spark.row_order import ROW_INDEX_BITS

# The kinds of entries. Those from `_KEYS` are samples, and each further id has a kind after `_LABELS`.
_BUCKETS, _FLAGS, _ASSUMED_ROWS, _KEYS, _LABELS = range(5)
_IS_UNLABELLED, _IS_OUTLIER = 1, 2
_BUCKET_SHIFT = IN_BUCKET_BITS.bit_length()
_NO_BUCKET = BUCKET_COUNT  # The label signature leaves out rows without a label.
_ROWS_PER_RATE = 1024
_POSITION, _ROW_COUNT, _LIMIT = map(sql.name_internal, ("position", "assumed_rows", "sample_limit"))


@dataclass(frozen=True)
class Census:
    """The signatures of all rows. `id_signatures` has the sampled key hashes of further ids, by column."""

    fingerprint: Fingerprint
    id_signatures: dict[str, Signature]
    has_unlabelled_rows: bool
    has_outliers: bool


@dataclass(frozen=True)
class CensusPlan:
    """Hashes up to `threshold` are sampled. It is None while the number of rows is unknown.

    Every row then assumes that there are at least `min_assumed_rows`.
    """

    spec: SupervisedSpec
    row_key: RowKeySpec
    threshold: int | None
    other_ids: list[str] = field(default_factory=list)
    min_assumed_rows: int = 0

    @property
    def entry_columns(self) -> list[str]:
        """A long column per kind. It is null for a row without such an entry."""
        return [sql.name_internal("census", kind) for kind in range(_LABELS + 1 + len(self.other_ids))]

    @property
    def max_entry_count(self) -> int:
        return (BUCKET_COUNT + 1) ** 2 + 2 * (len(self.entry_columns) - _KEYS) * DETECTION.current.signature_row_count

    def prepare_rows(self, df: DataFrame, assigns_folds: bool) -> DataFrame:
        """Return prepared rows with the `entry_columns`."""
        target, columns = self.spec.target, ColumnResolver(df)
        ids = {sql.name_internal("id", i): folds.hash_columns(columns, [name]) for i, name in enumerate(self.other_ids)}
        rows = folds.prepare_keyed_rows(df, self.spec, self.row_key, extra_columns=ids)
        if assigns_folds:
            rows = folds.select_folded_rows(rows, target, self.row_key)
        limit, assumed_rows = f"{self.threshold}L", "bigint(NULL)"
        if self.threshold is None:
            rows, limit = _add_sample_limit(rows, self.min_assumed_rows), _LIMIT
            assumed_rows = f"IF({_POSITION} % {_ROWS_PER_RATE} = 0, {_ROW_COUNT}, NULL)"
        rows = fingerprints.add_entries(rows, target, self.row_key, limit, ids)
        hashes = [fingerprints.KEY_ENTRY, fingerprints.LABEL_ENTRY]
        key_bucket, label_bucket = (f"shiftrightunsigned({name}, {_BUCKET_SHIFT})" for name in hashes)
        lacks_label = " OR ".join(f"{name_label_column(index)} IS NULL" for index in range(len(target.labels)))
        entries = [
            f"coalesce({label_bucket}, {_NO_BUCKET}) * {BUCKET_COUNT} + {key_bucket}",
            f"CASE WHEN {format_is_outlier(target)} THEN {_IS_OUTLIER}L WHEN {lacks_label} THEN {_IS_UNLABELLED}L END",
            assumed_rows,
            *(f"IF({name} <= {limit}, {name}, NULL)" for name in hashes),
            *(f"IF({name} <= {limit}, {fingerprints.format_id_hash(name)}, NULL)" for name in ids),
        ]
        return rows.selectExpr("*", *sql.format_aliases(dict(zip(self.entry_columns, entries, strict=True))))

    def count_entries(self, df: DataFrame) -> pa.Table:
        """Return `kind`, `entry` and `count` from a job of their own. The threshold must be known."""
        entries = sql.format_array(self.entry_columns)
        exploded = self.prepare_rows(df, False).selectExpr(f"posexplode_outer({entries}) AS (kind, entry)")
        return collect_arrow(exploded.where("entry IS NOT NULL").groupBy("kind", "entry").count())

    def resolve_threshold(self, counts: DataFrame) -> "CensusPlan":
        """Return this plan with the threshold up to which the entries in `counts` are complete."""
        aggregates = [f"sum(IF(kind = {_BUCKETS}, count, 0))", f"max(IF(kind = {_ASSUMED_ROWS}, entry, 0))"]
        return replace(self, threshold=compute_threshold(int(max(counts.selectExpr(*aggregates).collect()[0]))))

    def format_is_needed(self, kind: str, entry: str) -> str:
        """Return SQL that is false for the surplus entries."""
        return f"({kind} != {_ASSUMED_ROWS} AND ({kind} < {_KEYS} OR {entry} <= {self.threshold}L))"

    def read_counts(self, counts: pa.Table) -> Census:
        """Return the census from the columns `kind`, `entry` and `count`."""
        assert self.threshold is not None
        kinds, entries, row_counts = (counts[name].to_numpy() for name in ("kind", "entry", "count"))

        def read_kind(kind: int) -> Signature:
            return Signature.from_hashes(entries[kinds == kind], row_counts[kinds == kind])

        buckets, flags = read_kind(_BUCKETS), read_kind(_FLAGS).hashes
        labels, keys = (
            read_kind(kind).add_buckets(
                indices << _BUCKET_SHIFT, buckets.counts * (indices != _NO_BUCKET), self.threshold
            )
            for kind, indices in zip((_LABELS, _KEYS), np.divmod(buckets.hashes, BUCKET_COUNT), strict=True)
        )
        id_signatures = {name: read_kind(kind) for kind, name in enumerate(self.other_ids, _LABELS + 1)}
        fingerprint = Fingerprint(keys, labels, [Checksum.from_signature(labels)])
        return Census(fingerprint, id_signatures, _IS_UNLABELLED in flags, _IS_OUTLIER in flags)


def _add_sample_limit(rows: DataFrame, min_assumed_rows: int) -> DataFrame:
    """Add the hash up to which a row is sampled: at least `compute_threshold` of the rows that it assumes."""
    row_index = f"({_POSITION} & {2**ROW_INDEX_BITS - _ROWS_PER_RATE}L)"
    share = f"{DETECTION.current.signature_row_count}D / ({_ROW_COUNT} - 1)"  # Less one row, to outweigh rounding.
    limit = f"bigint({share} * {2**64}D - {2**63}D) | {~KEY_BITS}L"
    steps = {
        _POSITION: "monotonically_increasing_id()",
        _ROW_COUNT: f"greatest((shiftright({_POSITION}, {ROW_INDEX_BITS}) + 1) * {row_index}, {min_assumed_rows}L)",
        _LIMIT: f"IF({_ROW_COUNT} <= {DETECTION.current.signature_row_count + 1}, {MAX_HASH}L, {limit})",
    }
    for name, expression in steps.items():
        rows = rows.selectExpr("*", f"{expression} AS {name}")
    return rows
