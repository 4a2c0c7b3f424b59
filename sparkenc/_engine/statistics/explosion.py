"""Exploding each row into one row per category, so that one aggregation serves all features.

Rows are grouped by their typed values. Hashing those and converting them to text wait until each category is one row.
"""

from collections.abc import Callable
from typing import NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkenc._config.performance import PERFORMANCE
from sparkenc._engine.schema.categories import InputColumn
from sparkenc._engine.schema.rows import format_feature_key, name_value_column
from sparkenc._engine.schema.spec import FitSpec
from sparkenc._engine.spark import sql
from sparkenc._engine.spark.plans import MAX_CODEGEN_FIELDS, is_columnar_scan, union_all


class _ValueFields(NamedTuple):
    """The fewest typed fields that hold any feature's values, and the fields that each feature uses."""

    columns: dict[str, InputColumn]
    by_feature: list[tuple[str, ...]]


def list_category_columns(spec: FitSpec) -> list[str]:
    """Return the columns of an exploded row that identify its category."""
    return ["c", *_assign_value_fields(spec).columns]


def explode_categories(
    prepared: DataFrame, spec: FitSpec, carried: dict[str, str], entries: dict[str, str] | None = None
) -> DataFrame:
    """Return a row per row and category, with the `carried` expressions.

    For each of the long `entries`, a row also gets a constant category that carries them, with a further `c`.
    """
    fields, entries = _assign_value_fields(spec), entries or {}
    # Inputs of one type without crosses, the usual case, need no struct per category.
    is_flat = len(fields.columns) == 1 and all(fields.by_feature) and not any(c.is_array for c in spec.inputs)

    def select_categories(indices: range) -> DataFrame:
        # A projection of its own, or the carried values would be computed again for each category. It also
        # leaves rows narrow enough for code generation, however many columns there are.
        categories = _format_values(spec, fields, indices) if is_flat else _format_structs(spec, fields, indices)
        # An entry may read all columns, which a batch of features alone must not.
        values = entries if indices.stop > len(spec.features) else dict.fromkeys(entries, "bigint(NULL)")
        return prepared.selectExpr(
            f"{indices.start} AS first", f"{categories} AS categories", *sql.format_aliases(carried | values)
        )

    indices, batch_size = range(len(spec.features) + len(entries)), PERFORMANCE.current.features_per_aggregation
    if len(indices) > MAX_CODEGEN_FIELDS and is_columnar_scan(select_categories(indices[:batch_size])):
        rows = union_all(select_categories(indices[start : start + batch_size]) for start in indices[::batch_size])
    else:
        rows = select_categories(indices)
    # No array is empty. But unless the generator is outer, Spark builds each one a second time to check that.
    if not is_flat:
        return rows.selectExpr("inline_outer(categories)", *carried, *entries)
    exploded = rows.selectExpr("first", "posexplode_outer(categories) AS (position, v0)", *carried, *entries)
    return exploded.selectExpr("first + position AS c", "v0", *carried, *entries)


def group_categories(exploded: DataFrame, spec: FitSpec, aggregate: str) -> DataFrame:
    """Return table rows whose statistics are the SQL `aggregate`."""
    return group_categories_by(exploded, spec, [], {"n": aggregate})


def format_group_hash(spec: FitSpec) -> str:
    """Return SQL for a further group key. Spark's fast hash map mixes text so poorly that most categories collide."""
    return sql.format_hash(*list_category_columns(spec))


def group_categories_by(exploded: DataFrame, spec: FitSpec, keys: list[str], aggregates: dict[str, str]) -> DataFrame:
    """Return `c`, `k`, `v`, the further group `keys` and the `aggregates`."""
    group_keys = map(F.expr, [format_group_hash(spec), *list_category_columns(spec), *keys])
    grouped = exploded.groupBy(*group_keys).agg(*map(F.expr, sql.format_aliases(aggregates)))
    return grouped.selectExpr(*sql.format_aliases(format_table_columns(spec)), *keys, *aggregates)


def format_table_columns(spec: FitSpec) -> dict[str, str]:
    """Return SQL for the `c`, `k` and `v` of an exploded row's category."""
    arity = max(1, *(len(feature.input_indices) for feature in spec.features))

    def format_texts(columns: dict[str, InputColumn]) -> str:
        texts = [column.format_as_text(name) for name, column in columns.items()]
        return sql.format_array(texts + ["string(NULL)"] * (arity - len(texts)))

    return {"c": "c", "k": format_category_key(spec), "v": _format_by_feature(spec, format_texts)}


def format_category_key(spec: FitSpec) -> str:
    """Return SQL for the key of an exploded row's category."""
    return _format_by_feature(spec, lambda columns: format_feature_key(spec, list(columns)))


def _format_values(spec: FitSpec, fields: _ValueFields, feature_indices: range) -> str:
    values = [
        name_value_column(each.input_indices[0]) for each in spec.features[feature_indices.start : feature_indices.stop]
    ]
    return sql.format_array(values + [fields.columns["v0"].format_placeholder()] * (len(feature_indices) - len(values)))


def _format_structs(spec: FitSpec, fields: _ValueFields, feature_indices: range) -> str:
    def format_struct(feature_index: int, values: list[str]) -> str:
        # Unused fields get a placeholder, because a null key bypasses Spark's fast hash map.
        members = {name: column.format_placeholder() for name, column in fields.columns.items()}
        members |= dict(zip(fields.by_feature[feature_index], values, strict=True)) if values else {}
        return sql.format_call("struct", [f"{feature_index} AS c", *sql.format_aliases(members)])

    scalars, arrays = [], []
    for index in feature_indices:
        if index >= len(spec.features):
            scalars.append(format_struct(index, []))
            continue
        values = [name_value_column(input_index) for input_index in spec.features[index].input_indices]
        if spec.is_array(index):
            arrays.append(f"transform({values[0]}, x -> {format_struct(index, ['x'])})")
        else:
            scalars.append(format_struct(index, values))
    arrays = ([sql.format_array(scalars)] if scalars else []) + arrays
    return arrays[0] if len(arrays) == 1 else sql.format_call("concat", arrays)


def _format_by_feature(spec: FitSpec, format_expression: Callable[[dict[str, InputColumn]], str]) -> str:
    """Return SQL that applies an expression to the fields that the exploded row's feature uses."""
    fields = _assign_value_fields(spec)
    features_by_fields: dict[tuple[str, ...], list[int]] = {}
    for index, names in enumerate(fields.by_feature):
        features_by_fields.setdefault(names, []).append(index)
    *branches, (_, default) = (
        (indices, format_expression({name: fields.columns[name] for name in names}))
        for names, indices in features_by_fields.items()
    )
    cases = " ".join(f"WHEN c {sql.format_call('IN', indices)} THEN {value}" for indices, value in branches)
    return f"CASE {cases} ELSE {default} END" if branches else default


def _assign_value_fields(spec: FitSpec) -> _ValueFields:
    names: dict[tuple[str, int], str] = {}
    fields = _ValueFields({}, [])
    for index in range(len(spec.features)):
        sql_types, used_names = [], []
        for column in spec.get_inputs(index):
            sql_types.append(column.sql_type)
            name = names.setdefault((column.sql_type, sql_types.count(column.sql_type)), f"v{len(names)}")
            fields.columns[name] = column
            used_names.append(name)
        fields.by_feature.append(tuple(used_names))
    return fields
