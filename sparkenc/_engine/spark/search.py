"""Binary search in an array, for which Spark has no function."""

import json
from collections.abc import Sequence

from pyspark.sql import DataFrame

from sparkenc._engine.spark import sql


def format_constant_array(values: Sequence[object], element_type: str) -> str:
    """Return a constant that is one node of the plan, however long it is. No string may contain a quote."""
    return f"from_json('{json.dumps(list(values), separators=(',', ':'))}', 'array<{element_type}>')"


def add_search_results(df: DataFrame, searches: dict[str, tuple[str, str]], max_length: int) -> DataFrame:
    """Add, under each name, the number of elements of a sorted array that are below a value. Both are SQL.

    Each step is a projection of its own, since one nested expression would double in size with every step. The
    steps set distinct bits, so they are combined by `|`, which unlike `+` has no overflow check.
    """
    counts, step_columns = dict.fromkeys(searches, "0"), list[str]()
    for power in reversed(range(max(max_length, 1).bit_length())):
        step, step_names = 1 << power, {name: f"{name}_step{power}" if power else name for name in searches}
        updated = {
            step_names[name]: f"{counts[name]} | IF(get({array}, {counts[name]} | {step - 1}) < {value}, {step}, 0)"
            for name, (array, value) in searches.items()
        }
        df, counts = df.selectExpr("*", *sql.format_aliases(updated)), step_names
        step_columns += step_names.values() if power else []
    return df.drop(*step_columns)
