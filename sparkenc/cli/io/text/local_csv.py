"""CSV files on this machine: parsed once into Parquet, which Spark reads in parallel.

Spark's parser cannot split a file whose fields may contain line breaks, parses it again on every pass, and
silently replaces undecodable bytes.
"""

from __future__ import annotations

import logging
import re
import tempfile
import unicodedata
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkenc._text import escape_glob
from sparkenc.cli.io.file_systems import LocalPath, StoragePath
from sparkenc.cli.io.raw_table import ROW_ORDER, RawTable, TextColumn
from sparkenc.cli.io.text.csv_parser import parse_batches
from sparkenc.cli.io.text.dialect import Dialect, detect_dialect
from sparkenc.cli.io.text.profile import ColumnProfile, update_profile
from sparkenc.cli.options.job import Job
from sparkenc.cli.spark.session import Session
from sparkenc.exceptions import InvalidDataError

logger = logging.getLogger("sparkenc")

_ROWS_PER_LOG_RECORD = 500_000
_NO_BREAK_SPACE = re.compile(r"(?<!\d)\xa0|\xa0(?!\d)")  # Between digits it is a thousands separator.


def read_local_csv(files: Sequence[StoragePath], job: Job, session: Session, cleanup: ExitStack) -> RawTable:
    directory = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="sparkenc-")))
    dialects = [detect_dialect(file, job) for file in files]
    names = dialects[0].column_names
    profiles: list[ColumnProfile] = [{} for _ in names]
    field_names = [f"{prefix}{index}" for index in range(len(names)) for prefix in ("normalized", "original")]
    row_count = 0
    for file, dialect in zip(files, dialects, strict=True):
        column_indices = _match_columns(file, dialect, files[0], names)
        for batch in parse_batches(file, dialect, job.footer_rows):
            batch_rows = len(batch[0])
            arrays = [pa.array(np.arange(row_count, row_count + batch_rows, dtype=np.int64))]
            for index, profile in zip(column_indices, profiles, strict=True):
                arrays += _normalize_cells(batch[index], job.missing, profile)
            table = pa.table(arrays, names=[ROW_ORDER, *field_names])
            pq.write_table(table, directory / f"{row_count:015}.parquet", write_statistics=False, store_schema=False)
            row_count += batch_rows
            if row_count % _ROWS_PER_LOG_RECORD < batch_rows:
                logger.info("Read %s rows", f"{row_count:,}")

    # A delimiter at the end of every line makes a column with no name and no values.
    indices = {name: index for index, name in enumerate(names) if dialects[0].header[index] or profiles[index]}

    def load_frame() -> tuple[DataFrame, dict[str, TextColumn]]:
        schema = ", ".join([f"{ROW_ORDER} long", *(f"{name} string" for name in field_names)])
        frame = session.spark.read.schema(schema).parquet(escape_glob(LocalPath(directory).uri))
        return frame, {
            name: TextColumn(F.coalesce(f"original{index}", f"normalized{index}"), F.col(f"normalized{index}"))
            for name, index in indices.items()
        }

    profile_by_name = {name: profiles[index] for name, index in indices.items()}
    return RawTable(list(indices), row_count, load_frame, profile_by_name, dialects[0].delimiter)


def _match_columns(file: StoragePath, dialect: Dialect, first_file: StoragePath, names: list[str]) -> list[int]:
    """Return the index in `file` of each of `names`, the columns of `first_file`."""
    folded_names = [name.casefold() for name in dialect.column_names]
    if sorted(folded_names) != sorted(name.casefold() for name in names):
        raise InvalidDataError(
            f"{file} has the columns {', '.join(dialect.column_names)}, but {first_file} has {', '.join(names)}. "
            "Use a glob that matches only the files of one table."
        )
    return [folded_names.index(name.casefold()) for name in names]


def _normalize_cells(cells: pa.Array, null_values: list[str], profile: ColumnProfile) -> list[pa.Array]:
    """Return the trimmed cells in NFC, and the original cells where they differ. Add the cells to `profile`."""
    encoded = cells.dictionary_encode()
    originals = encoded.dictionary
    values = pc.utf8_trim_whitespace(originals)
    if pc.string_is_ascii(values).false_count:
        values = pa.array([_NO_BREAK_SPACE.sub(" ", unicodedata.normalize("NFC", text)) for text in values.to_pylist()])
    is_present = pc.invert(pc.is_in(values, pa.array(["", *null_values])))
    counts = pa.array(np.bincount(encoded.indices.to_numpy()))
    update_profile(profile, values.filter(is_present), counts.filter(is_present))
    is_unchanged = pc.or_(pc.and_(is_present, pc.equal(values, originals)), pc.equal(originals, ""))
    dictionaries = [pc.if_else(is_present, values, None), pc.if_else(is_unchanged, None, originals)]
    return [dictionary.take(encoded.indices) for dictionary in dictionaries]
