"""From prepared rows to the named output columns of encodings."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkenc._engine.schema.missing import format_is_missing
from sparkenc._engine.schema.rows import name_value_column, prepare_rows
from sparkenc._engine.schema.spec import FitSpec, TargetSpec
from sparkenc._engine.spark import sql
from sparkenc._engine.spark.plans import add_barrier
from sparkenc._engine.spark.row_order import restore_row_order
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.transform import vectors
from sparkenc._engine.transform.binding import name_entry_column
from sparkenc._engine.transform.context import ELEMENT, ExpressionContext
from sparkenc._engine.transform.encoding import Encoding, IndicatorEncoding, RoundedSumEncoding, SumEncoding
from sparkenc._engine.transform.evaluation import evaluate_formulas
from sparkenc._engine.transform.formula import Formula
from sparkenc._engine.transform.time_scope import TimeScope
from sparkenc._text import quote_identifier


def encode_rows(
    prepared: DataFrame,
    statistics: FittedStatistics,
    encodings: list[Encoding],
    target: TargetSpec | None,
    refuses_unseen: bool,
    scope: TimeScope | None = None,
) -> DataFrame:
    """Return the user's columns and the outputs: as training rows by the method of `target`, or without it as new.

    With `refuses_unseen`, an unseen category raises an error when its row is read. With a `scope`, each row is
    encoded as of its own time.
    """
    context = ExpressionContext(statistics, target, prepared.columns, is_point_in_time=scope is not None)
    value_columns: list[list[str]] = []
    formulas: dict[str, tuple[Formula, list[int]]] = {}
    for encoding_index, encoding in enumerate(encodings):
        named = {
            sql.name_internal("output", encoding_index, index): (formula, encoding.feature_hierarchy)
            for index, formula in enumerate(_build_row_formulas(encoding, context))
        }
        value_columns.append(list(named))
        formulas |= named
        if refuses_unseen and encoding.feature_hierarchy:
            index = encoding.feature_index
            formulas[_name_unseen_column(index)] = build_unseen_formula(context, index), [index]
    df = evaluate_formulas(prepared, context, formulas, scope)
    if any(isinstance(encoding, IndicatorEncoding) and encoding.is_vector for encoding in encodings):
        df = add_barrier(df)  # With the code for vectors, the last stage could be too long to compile.
    outputs: list[Column] = []
    for encoding, names in zip(encodings, value_columns, strict=True):
        if not isinstance(encoding, SumEncoding):
            df, columns = _build_output_columns(df, statistics, encoding, names, refuses_unseen)
            outputs += columns
    return restore_row_order(_add_sums(df.select("*", *outputs), encodings))


def compute_unseen_shares(df: DataFrame, statistics: FittedStatistics, feature_indices: list[int]) -> list[float]:
    """Return the share of the rows whose category training lacked, per feature."""
    prepared = prepare_rows(df, statistics.spec)
    context = ExpressionContext(statistics, None, prepared.columns)
    formulas = {_name_unseen_column(i): (build_unseen_formula(context, i), [i]) for i in feature_indices}
    shares = [f"coalesce(avg(int({name})), 0D)" for name in formulas]
    return list(evaluate_formulas(prepared, context, formulas).selectExpr(*shares).collect()[0])


def build_unseen_formula(context: ExpressionContext, feature_index: int) -> Formula:
    """Return whether the row's category, or any element of its array, is unseen."""
    is_unseen = f"{context.format_count(feature_index)} IS NULL"
    if context.statistics.spec.is_array(feature_index):
        return Formula(f"exists({name_entry_column(feature_index)}, {ELEMENT} -> {is_unseen})")
    return Formula(is_unseen)


def _add_sums(df: DataFrame, encodings: list[Encoding]) -> DataFrame:
    """Add the outputs of each `SumEncoding` to `df`, which has all other outputs."""
    sums = []
    for total in (each for each in encodings if isinstance(each, SumEncoding)):
        summed = [each for each in encodings if each.kind == total.summed_kind]
        for index, name in enumerate(total.output_names):
            terms = [sql.format_column(quote_identifier(each.output_names[index])) for each in summed]
            value = sql.format_sum(terms)
            if isinstance(total, RoundedSumEncoding):
                value = sql.format_rounded(value, sql.format_double(total.step))
            sums.append(F.expr(value).alias(name))
    return df.select("*", *sums) if sums else df


def _name_unseen_column(feature_index: int) -> str:
    return sql.name_internal("unseen", feature_index)


def _build_row_formulas(encoding: Encoding, context: ExpressionContext) -> list[Formula]:
    """Return a formula per output, or one for the indices of a vector. An array's elements are combined."""
    spec = context.statistics.spec
    templates, is_array = (
        [each.template for each in encoding.build_formulas(context)],
        spec.is_array(encoding.feature_index),
    )
    if is_array:
        elements = name_entry_column(encoding.feature_index)
        if not encoding.feature_hierarchy:  # The formula reads the values themselves.
            elements = name_value_column(spec.features[encoding.feature_index].input_indices[0])
        templates = [f"transform({elements}, {ELEMENT} -> {template})" for template in templates]
    if isinstance(encoding, IndicatorEncoding):
        if not encoding.is_vector:
            test = "array_contains({}, {})" if is_array else "{} = {}"
            templates = [f"int({test.format(templates[0], index)})" for index in range(encoding.size)]
    elif is_array:
        templates = [f"aggregate({values}, 0D, (total, x) -> total + x) / size({values})" for values in templates]
    return [Formula(template) for template in templates]


def _build_output_columns(
    df: DataFrame, statistics: FittedStatistics, encoding: Encoding, value_columns: list[str], refuses_unseen: bool
) -> tuple[DataFrame, list[Column]]:
    """Return `df` with what the outputs need, and the named outputs."""
    columns, metadata = list(map(F.col, value_columns)), None
    if isinstance(encoding, IndicatorEncoding) and encoding.is_vector:
        metadata = vectors.build_metadata(encoding.size, encoding.name_attributes(statistics))
        if statistics.spec.is_array(encoding.feature_index):
            columns = [vectors.build_multi_hot(value_columns[0], encoding.size)]
        else:
            df, columns[0] = vectors.build_one_hot(df, value_columns[0], encoding.size)
    if refuses_unseen and encoding.feature_hierarchy:
        is_unseen = F.col(_name_unseen_column(encoding.feature_index))
        error = F.raise_error(_build_unseen_message(statistics.spec, encoding.feature_index))
        columns = [F.when(is_unseen, error).otherwise(column) for column in columns]
    if (spec := statistics.spec).handle_missing != "category":
        is_missing = F.expr(format_is_missing(spec, encoding.feature_hierarchy or [encoding.feature_index], df.columns))
        replacement = F.lit(None) if spec.handle_missing == "null" else _build_zero(encoding)
        columns = [F.when(is_missing, replacement).otherwise(column) for column in columns]
    return df, [each.alias(name, metadata=metadata) for name, each in zip(encoding.output_names, columns, strict=True)]


def _build_zero(encoding: Encoding) -> Column:
    if isinstance(encoding, IndicatorEncoding) and encoding.is_vector:
        return vectors.build_multi_hot("array(-1)", encoding.size)
    return F.lit(0)


def _build_unseen_message(spec: FitSpec, feature_index: int) -> Column:
    feature = spec.features[feature_index]
    values = (f"coalesce(string({name_value_column(index)}), 'null')" for index in feature.input_indices)
    return F.concat(
        F.lit(f"The column {feature.name!r} holds a category that training lacked: "),
        F.expr(sql.format_call("concat_ws", ["', '", *values])),
        F.lit(". Set handleInvalid='keep' to encode it as unseen."),
    )
