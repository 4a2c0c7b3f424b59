"""Comparing a DataFrame with the training rows in one light job, and again while its rows are read."""

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkenc._config.detection import DETECTION
from sparkenc._engine.identity import fingerprint as fingerprints
from sparkenc._engine.identity.decision import Comparison
from sparkenc._engine.identity.fingerprint import TrainingIdentity
from sparkenc._engine.identity.folds import ROW_KEY_HASH, prepare_keyed_rows
from sparkenc._engine.identity.signatures import (
    GROUP_BITS,
    KEY_BITS,
    LABEL_BITS,
    ROW_BITS,
    UNKNOWN_HASH,
    Checksum,
    Fingerprint,
    Summary,
    compute_threshold,
)
from sparkenc._engine.schema.rows import INPUTS_HASH, LABELS_HASH
from sparkenc._engine.schema.spec import SupervisedSpec, TargetSpec
from sparkenc._engine.spark import sql
from sparkenc._engine.spark.arrow import collect_arrow, create_from_arrow

# A DataFrame may pair each training id with many inputs. Its sample is cut off at this multiple of the usual size.
_MAX_SUMMARY_FACTOR = 8
_CHECK = sql.name_internal("check")


def compare_rows(df: DataFrame, spec: SupervisedSpec, identity: TrainingIdentity) -> Comparison:
    """Compare `df` with the training rows. No job runs if it has neither the row key nor the labels."""
    keyed, fingerprint = prepare_keyed_rows(df, spec, identity.row_key), identity.fingerprint
    has_key, has_labels = (name in keyed.columns for name in (ROW_KEY_HASH, LABELS_HASH))
    summary = Summary(None, None, None)
    if has_key or has_labels:
        threshold, sums_rows = fingerprint.keys.threshold, has_labels and fingerprint.sums_row_hashes
        is_keyless = identity.row_key.is_keyless  # Only then does the decision read the buckets of the key signature.
        if not (has_labels or is_keyless):
            keyed = keyed.where(f"{fingerprints.format_key_prefix(identity.row_key)} <= {threshold}L")
        rows = fingerprints.explode_entries(
            fingerprints.add_entries(keyed, spec.target, identity.row_key, f"{threshold}L"),
            *([INPUTS_HASH, LABELS_HASH] if sums_rows else []),
            has_key_entry=f"{is_keyless} OR {fingerprints.KEY_ENTRY} <= {threshold}L",
        )
        entries = _count_known_entries(rows, fingerprint, sums_rows)
        keys, labels = fingerprints.read_signatures(entries, threshold)
        checksum = Checksum.from_signature(labels)
        if sums_rows:
            is_label = entries["kind"].to_numpy() == 1
            checksum = Checksum(*(int(entries[name].to_numpy()[is_label].sum()) for name in ("count", "checksum")))
        summary = Summary(keys if has_key else None, *((labels, checksum) if has_labels else (None, None)))
    return Comparison(summary, fingerprint, identity.row_key, bool(spec.target.split_columns), len(spec.inputs) > 1)


def assert_training_keys(keyed: DataFrame, target: TargetSpec, identity: TrainingIdentity) -> DataFrame:
    """Make the query fail if a sampled row is no training row. A source can change between two reads."""
    row_key, keys = identity.row_key, identity.fingerprint.keys
    threshold = min(keys.threshold, compute_threshold(keys.row_count, DETECTION.current.asserted_row_count))
    bits = ROW_BITS if row_key.is_keyless else ROW_BITS | GROUP_BITS
    expected = [f"{value}L" for value in np.unique(keys.hashes[keys.hashes <= threshold] & bits)]
    prefix = fingerprints.format_key_prefix(row_key)
    key_hash = fingerprints.format_key_hash(prefix, INPUTS_HASH, target, keyed.columns)
    is_known = f"({key_hash} & {bits}L) {sql.format_call('IN', expected)}" if expected else "false"
    message = sql.format_string(
        f"The DataFrame held training rows when transform was called, but this read gives other rows or another row "
        f"key, which is {row_key.describe()}. Write the DataFrame out and fit on what is read back, or name a stable "
        "key in idCols. If its source now holds new rows, read it again and transform that DataFrame."
    )
    check = f"IF({prefix} > {threshold}L OR {is_known}, array(0), raise_error({message}))"
    # In a projection, the check absorbs the hash of the inputs, which Spark then computes for sampled rows only.
    checked = keyed.selectExpr("*", f"{check} AS {_CHECK}")
    # The optimizer neither removes a generator nor moves it below a join, where it would meet other rows.
    return checked.selectExpr("*", f"explode_outer({_CHECK}) AS {sql.name_internal('assertion')}")


def _count_known_entries(rows: DataFrame, fingerprint: Fingerprint, sums_rows: bool) -> pa.Table:
    """Count the entries, of which the sampled ones that training lacked are merged."""
    threshold, labels = fingerprint.keys.threshold, fingerprint.labels
    known = np.union1d(
        fingerprint.keys.sample.hashes & KEY_BITS, labels.sample.hashes if labels else np.empty(0, np.int64)
    )
    table = F.broadcast(create_from_arrow(rows.sparkSession, pa.table({"known": known})))
    is_sampled = f"entry <= {threshold}L"
    probe = f"IF({is_sampled}, IF(kind = 0, entry & {KEY_BITS}L, entry), NULL)"
    unknown = f"{UNKNOWN_HASH}L + int(kind = 0 AND (entry & {LABEL_BITS}) != 0)"
    entry = F.expr(f"IF({is_sampled} AND known IS NULL, {unknown}, entry) AS entry")
    aggregates = ["count(*) AS count", *([f"{fingerprints.ROW_CHECKSUM} AS checksum"] if sums_rows else [])]
    grouped = rows.join(table, F.expr(f"{probe} = known"), "left").groupBy("kind", entry)
    counted = grouped.agg(*map(F.expr, aggregates)).orderBy(F.expr(f"kind = 0 AND {is_sampled}"), "entry")
    return collect_arrow(counted.limit(len(known) + _MAX_SUMMARY_FACTOR * DETECTION.current.signature_row_count))
