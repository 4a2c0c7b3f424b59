"""CSV files in a cluster's storage, parsed by the executors."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StringType, StructField, StructType

from sparkenc._text import escape_glob
from sparkenc.cli.io.file_systems import StoragePath
from sparkenc.cli.io.raw_table import (
    CORRUPT_RECORD,
    MAX_EXCERPT_CHARACTERS,
    ROW_ORDER,
    RawTable,
    TextColumn,
    build_row_order,
    get_column,
    normalize_text,
)
from sparkenc.cli.io.text.dialect import detect_dialect
from sparkenc.cli.io.text.profile import profile_columns
from sparkenc.cli.options.job import Job
from sparkenc.cli.spark.session import Session
from sparkenc.exceptions import InvalidDataError


def read_cluster_csv(files: Sequence[StoragePath], job: Job, session: Session, cleanup: ExitStack) -> RawTable:
    dialect = detect_dialect(files[0], job)
    if dialect.skip_lines or job.footer_rows:
        raise InvalidDataError(
            f"{files[0]} has lines above its header or below its rows, which a cluster cannot skip. "
            "Remove them, or run the job on a local copy."
        )
    names = dialect.column_names
    frame: DataFrame = session.spark.read.csv(
        [escape_glob(file.uri) for file in files],
        schema=StructType([StructField(name, StringType()) for name in [*names, CORRUPT_RECORD]]),
        header=True,
        sep=dialect.delimiter,
        quote=dialect.quote or "",
        escape=dialect.escape or dialect.quote,
        encoding=dialect.encoding.removesuffix("-sig"),
        ignoreLeadingWhiteSpace=dialect.skips_initial_space,
        multiLine=True,
        unescapedQuoteHandling="RAISE_ERROR",
        # False compares each file's header with the schema, which fails for an empty name.
        enforceSchema=not all(dialect.header),
        columnNameOfCorruptRecord=CORRUPT_RECORD,
    )
    columns = {name: TextColumn(get_column(name), normalize_text(get_column(name), job.missing)) for name in names}
    line = F.concat_ws(dialect.delimiter, *map(get_column, names))
    is_blank = F.trim(F.concat_ws("", *map(get_column, names))) == ""
    frame = frame.withColumn(ROW_ORDER, build_row_order()).where(~is_blank).persist()
    cleanup.callback(frame.unpersist)

    row_count, corrupt_line, undecodable_line = frame.agg(
        F.count(F.lit(1)), F.min(CORRUPT_RECORD), F.min(F.when(line.contains("\ufffd"), line))
    ).collect()[0]
    if corrupt_line is not None:
        raise InvalidDataError(
            f"A row of {job.input} does not have the header's {len(names)} fields: "
            f"{corrupt_line[:MAX_EXCERPT_CHARACTERS]!r}\nCorrect the row, or set --delimiter, --quote or --escape."
        )
    if undecodable_line is not None:
        raise InvalidDataError(
            f"{job.input} is not {job.encoding or 'utf-8'} text in the row "
            f"{undecodable_line[:MAX_EXCERPT_CHARACTERS]!r}. Set its text encoding, as in --encoding iso-8859-1."
        )
    profiles = profile_columns(frame, {name: column.normalized for name, column in columns.items()})
    profiles = {
        name: profiles[name] for name, header in zip(names, dialect.header, strict=True) if header or profiles[name]
    }
    return RawTable(list(profiles), row_count, lambda: (frame, columns), profiles, dialect.delimiter)
