"""Which rows `handleMissing` applies to."""

from collections.abc import Collection

from sparkenc._engine.schema.rows import name_inexact_column, name_value_column
from sparkenc._engine.schema.spec import FitSpec


def format_is_missing(spec: FitSpec, hierarchy: list[int], column_names: Collection[str]) -> str:
    """Return SQL for whether a prepared row is missing in the feature `hierarchy[0]`.

    A cross is missing if any of its columns is null, a hierarchy if its own column is, and an array if it has no
    element but null. A value that became null in the cast to the training type is unseen, not missing.
    """
    input_indices = spec.features[hierarchy[0]].input_indices
    conditions = []
    for index in input_indices[:1] if len(hierarchy) > 1 else input_indices:
        value, is_inexact = name_value_column(index), name_inexact_column(index)
        condition = f"forall({value}, x -> x IS NULL)" if spec.inputs[index].is_array else f"{value} IS NULL"
        conditions.append(f"{condition} AND NOT {is_inexact}" if is_inexact in column_names else condition)
    return " OR ".join(conditions)
