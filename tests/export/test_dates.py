from typing import get_args

import pandas as pd
import pyarrow as pa
import pytest

from sparkenc._derivations import DatePart, DatePartName
from sparkenc._export.dates import format_date_part
from sparkenc._export.dialects import Dialect
from sparkenc.exceptions import UnsupportedPlatformError
from sparkenc.local.derived import derive_categories

INSTANTS = pa.array(pd.date_range("2020-12-31 23:45", periods=40, freq="149h", tz="UTC"), pa.timestamp("us", "UTC"))


@pytest.mark.parametrize("time_zone", ["CET", "GMT-03:30", "PST"])
@pytest.mark.parametrize("dialect", ["spark", "duckdb", "postgres"])
def test_every_part_is_taken_in_the_training_zone(run_query, dialect, time_zone):
    derivations = {part: DatePart("instant", "timestamp", part, time_zone) for part in get_args(DatePartName)}
    values = {part: format_date_part(Dialect(dialect), each, "instant") for part, each in derivations.items()}
    items = [f"{value} AS {part}_part" for part, value in values.items()]
    query = f"SELECT {', '.join(items)} FROM instants ORDER BY instant"
    rows = run_query(dialect, query, {"instants": pa.table({"instant": INSTANTS})})
    for part, derivation in derivations.items():
        assert [row[f"{part}_part"] for row in rows] == derive_categories(derivation, INSTANTS), part


def test_an_untested_dialect_is_refused():
    pytest.importorskip("sqlglot")
    with pytest.raises(UnsupportedPlatformError, match="dateParts for the column 'day'"):
        format_date_part(Dialect("mysql"), DatePart("day", "date", "week", "UTC"), "day")
