"""Creating the inputs that `numBins` and `dateParts` derive from columns."""

import logging
from collections.abc import Mapping, Sequence

from pyspark.sql import DataFrame

from sparkenc._derivations import TIME_OF_DAY_PARTS, Bins, DatePart, name_date_part
from sparkenc._engine.schema.bin_edges import compute_bin_edges
from sparkenc._engine.schema.categories import InputColumn
from sparkenc._engine.schema.columns import ColumnResolver
from sparkenc._engine.schema.sql_types import canonicalize_value, is_numeric, is_temporal
from sparkenc._engine.spark.capabilities import get_time_zone
from sparkenc.exceptions import InvalidDataError, InvalidParameterError, InvalidTypeError

log = logging.getLogger("sparkenc")


def bin_columns(df: DataFrame, bin_counts: Mapping[str, int]) -> dict[str, InputColumn]:
    """Return an input for each column of `bin_counts`, under its own name. This reads `df`, unless there is none."""
    if not bin_counts:
        return {}
    columns = ColumnResolver(df)
    sources = [InputColumn.from_column(columns, name, "numBins") for name in bin_counts]
    for source in sources:
        if not is_numeric(source.sql_type):
            raise InvalidTypeError(
                f"numBins names the column {source.name!r}, which holds {source.sql_type} values. "
                "Cast it to a number, or remove it from numBins."
            )
    log.info("Computing bin edges")
    values = [canonicalize_value(columns.resolve_column(name, "numBins")[0], "double") for name in bin_counts]
    return {
        source.name: InputColumn.from_derivation(source.name, Bins(source.name, source.sql_type, edges))
        for source, edges in zip(sources, compute_bin_edges(df, values, list(bin_counts.values())), strict=True)
    }


def split_dates(df: DataFrame, parts_by_column: Mapping[str, Sequence[str]]) -> dict[str, InputColumn]:
    """Return an input `<column>_<part>` for each part. This does not read `df`."""
    if not parts_by_column:
        return {}
    columns, time_zone, inputs = ColumnResolver(df), get_time_zone(df.sparkSession), {}
    for source_name, parts in parts_by_column.items():
        sql_type = InputColumn.from_column(columns, source_name, "dateParts").sql_type
        if not is_temporal(sql_type):
            raise InvalidTypeError(
                f"dateParts names the column {source_name!r}, which holds {sql_type} values. "
                "Convert it with to_date or to_timestamp, or remove it from dateParts."
            )
        for part in parts:
            name = name_date_part(source_name, part)
            if sql_type == "date" and part in TIME_OF_DAY_PARTS:
                raise InvalidParameterError(
                    f"dateParts takes {part!r} from the column {source_name!r}, whose dates have no time of day. "
                    f"List its other parts in a dictionary, such as {{{source_name!r}: ['weekday']}}."
                )
            if name in columns:
                raise InvalidDataError(
                    f"dateParts derives the input {name!r}, and the DataFrame has a column of that name. "
                    f"Rename or drop that column, or remove {part!r} from dateParts."
                )
            inputs[name] = InputColumn.from_derivation(name, DatePart(source_name, sql_type, part, time_zone))
    return inputs
