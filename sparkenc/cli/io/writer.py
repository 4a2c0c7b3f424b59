"""Writing an output under a temporary name, for a `Transaction` to publish."""

from __future__ import annotations

import logging

from pyspark.sql import DataFrame

from sparkenc._config.command_line import FILE_THRESHOLDS
from sparkenc.cli.io.catalog import TABLE_PREFIX, CatalogTable
from sparkenc.cli.io.csv_writer import count_formulas, escape_formulas, write_csv
from sparkenc.cli.io.file_systems import StoragePath, resolve_path
from sparkenc.cli.io.formats import DELIMITED_FORMATS, get_output_format, is_single_file_output
from sparkenc.cli.io.input_table import InputTable
from sparkenc.cli.io.json_writer import write_json
from sparkenc.cli.io.raw_table import ROW_ORDER, get_column
from sparkenc.cli.io.transaction import Transaction
from sparkenc.cli.options.job import Job
from sparkenc.cli.spark.cancellation import cancel_on_interrupt
from sparkenc.cli.spark.session import Session

logger = logging.getLogger("sparkenc")


def stage_output(
    encoded: DataFrame, added_names: list[str], table: InputTable, job: Job, session: Session, transaction: Transaction
) -> int:
    """Write the columns of `table` and `added_names` for `job.output`. Return the number of escaped formulas."""
    logger.info("Writing %s", job.output)
    is_table = job.output.startswith(TABLE_PREFIX)
    is_delimited = not is_table and get_output_format(job) in DELIMITED_FORMATS
    passthrough_columns = table.select_passthrough_columns(is_delimited)
    columns = [*passthrough_columns, *map(get_column, added_names)]
    is_small = table.row_count <= FILE_THRESHOLDS.current.max_ordered_output_rows
    if is_table or not (is_small or is_single_file_output(job)):
        frame = encoded.select(columns)
    elif ROW_ORDER in encoded.columns:
        # Unlike orderBy, this does not evaluate the rows a second time to sample their range.
        frame = encoded.select(*columns, ROW_ORDER).repartition(1).sortWithinPartitions(ROW_ORDER).drop(ROW_ORDER)
    else:
        frame = encoded.select(columns).repartition(1)

    formula_count = 0
    if is_delimited:
        formula_count = count_formulas(table.frame.select(passthrough_columns), added_names, job.escape_formulas)
        frame = escape_formulas(frame, job.escape_formulas) if formula_count else frame
    with cancel_on_interrupt(session.spark):
        if is_table:
            _stage_table(frame, CatalogTable(session, job.output), job.output_format, transaction)
        else:
            _stage_files(frame, resolve_path(job.output, session), table, job, transaction)
    return formula_count


def _stage_files(frame: DataFrame, path: StoragePath, table: InputTable, job: Job, transaction: Transaction) -> None:
    file_format, target = get_output_format(job), path.resolve_links()
    if file_format == "delta":
        transaction.add_atomic_write(lambda: frame.write.save(target.uri, "delta", "overwrite", overwriteSchema="true"))
        return
    staged = transaction.reserve_name(target)
    compression = "gzip" if path.name.lower().endswith(".gz") else "none"
    if file_format in DELIMITED_FORMATS:
        write_csv(frame, staged.uri, file_format, table, compression)
    elif file_format == "json":
        write_json(frame, staged.uri, compression)
    else:
        frame.write.save(staged.uri, file_format)
    if is_single_file_output(job):
        staged = next(child for child in staged.list_children() if child.name.startswith("part-"))
        # Hadoop would move the checksum with the file, and refuse to read the file after an edit.
        staged.with_name(f".{staged.name}.crc").delete()
    transaction.add_replacement(staged, target)


def _stage_table(frame: DataFrame, target: CatalogTable, file_format: str | None, transaction: Transaction) -> None:
    if not target.exists():
        transaction.add_creation(lambda: frame.write.saveAsTable(target.identifier, file_format), target)
    elif target.is_delta():
        transaction.add_atomic_write(
            lambda: frame.write.saveAsTable(target.identifier, "delta", "overwrite", overwriteSchema="true")
        )
    else:
        # The overwrite mode would drop the table before it computes the first new row.
        staged = transaction.reserve_name(target)
        frame.write.saveAsTable(staged.identifier, file_format)
        transaction.add_replacement(staged, target)
