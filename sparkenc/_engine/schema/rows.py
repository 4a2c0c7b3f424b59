"""Reading users' columns into the internal columns on which the rest of the engine works."""

from pyspark.sql import DataFrame

from sparkenc._engine.schema.categories import InputColumn
from sparkenc._engine.schema.columns import ColumnResolver
from sparkenc._engine.schema.spec import FitSpec, SupervisedSpec
from sparkenc._engine.spark import sql
from sparkenc._engine.spark.plans import MAX_CODEGEN_FIELDS, add_barrier, is_local_data, keep_on_executors
from sparkenc._engine.spark.row_order import add_row_index

ORDER_VALUE = sql.name_internal("time")
SPLIT_VALUE = sql.name_internal("split")  # The value of foldCol, the hash of foldBy, or the order as a long.
WEIGHT = sql.name_internal("weight")
INPUTS_HASH = sql.name_internal("inputs")
LABELS_HASH = sql.name_internal("labels")


def name_value_column(input_index: int) -> str:
    return sql.name_internal("v", input_index)


def name_inexact_column(input_index: int) -> str:
    return sql.name_internal("inexact", input_index)


def name_key_column(feature_index: int) -> str:
    return sql.name_internal("k", feature_index)


def name_label_column(label_index: int) -> str:
    return sql.name_internal("y", label_index)


def format_category_hash(spec: FitSpec, value: str) -> str:
    return sql.format_hash(str(spec.salt), value) if spec.salt else sql.format_hash(value)


def format_feature_key(spec: FitSpec, values: list[str]) -> str:
    """`xxhash64` skips nulls, so each value is hashed first to distinguish (a, null) from (null, a)."""
    hashes = [format_category_hash(spec, value) for value in values]
    return hashes[0] if len(hashes) == 1 else sql.format_hash(*hashes)


def prepare_rows(
    df: DataFrame, spec: FitSpec, extra_columns: dict[str, str] | None = None, for_output: bool = False
) -> DataFrame:
    """Return `df` with each input's canonical value, each feature's key, `INPUTS_HASH` and `extra_columns`.

    A key is null where a value of another type than in training equals no value of the training type.
    `for_output` is for rows that are returned to the caller.
    """
    spec.text_rules.require_support(df.sparkSession)
    columns, added_columns, inexact_columns = ColumnResolver(df), dict(extra_columns or {}), {}
    for index, column in enumerate(spec.inputs):
        added_columns[name_value_column(index)], is_inexact = column.read_value(columns, "inputCols", spec.text_rules)
        if is_inexact is not None:
            inexact_columns[index] = name_inexact_column(index)
            added_columns[inexact_columns[index]] = is_inexact
    # Without code generation each projection copies the whole row, so wide rows get their keys in the same one.
    is_wide, keys = len(columns.schema) > MAX_CODEGEN_FIELDS, {}
    references = added_columns if is_wide else {name: name for name in added_columns}
    for index, feature in enumerate(spec.features):
        values = [references[name_value_column(input_index)] for input_index in feature.input_indices]
        key = format_feature_key(spec, values)
        if spec.is_array(index):
            key = f"transform({values[0]}, x -> {format_category_hash(spec, 'x')})"
        if conditions := [f"({references[inexact_columns[i]]})" for i in feature.input_indices if i in inexact_columns]:
            key = f"IF({' OR '.join(conditions)}, NULL, {key})"
        keys[name_key_column(index)] = key
    input_hashes = (format_category_hash(spec, references[name_value_column(i)]) for i in range(len(spec.inputs)))
    keys[INPUTS_HASH] = sql.format_hash(*input_hashes)
    source = _separate_output_rows(df) if for_output else keep_on_executors(df)
    if is_wide:
        return source.selectExpr("*", *sql.format_aliases(added_columns | keys))
    return source.selectExpr("*", *sql.format_aliases(added_columns)).selectExpr("*", *sql.format_aliases(keys))


def _separate_output_rows(df: DataFrame) -> DataFrame:
    """The lookups and formulas that follow are long enough to be compiled apart from the code that makes the rows."""
    separated = add_barrier(df) if len(df.columns) <= MAX_CODEGEN_FIELDS else keep_on_executors(df)
    return add_row_index(separated) if is_local_data(df) else separated


def select_target_columns(columns: ColumnResolver, spec: SupervisedSpec) -> dict[str, str]:
    """Return SQL for the labels, the weight and the split columns, as far as the DataFrame has them."""
    target, selected = spec.target, {}
    if all(label.is_present(columns) for label in target.labels):
        selected = {name_label_column(index): label.read_value(columns) for index, label in enumerate(target.labels)}
        selected[LABELS_HASH] = sql.format_hash(*map(sql.format_hash, selected.values()))
    if target.weight_column and target.weight_column in columns:
        selected[WEIGHT] = f"double({columns.resolve_column(target.weight_column, 'weightCol')[0]})"
    if not all(name in columns for name in target.split_columns):
        return selected
    if target.order:
        selected[ORDER_VALUE] = target.order.read_value(columns, "orderCol").value
    elif target.fold_by:
        groups = [column.read_value(columns, "foldBy", spec.text_rules).value for column in target.fold_by]
        selected[SPLIT_VALUE] = sql.format_hash(*map(sql.format_hash, groups))
    elif target.fold_column:
        selected[SPLIT_VALUE] = InputColumn(target.fold_column, "double").read_value(columns, "foldCol").value
    return selected
