"""Label columns and their classes."""

from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkenc._config.limits import MAX_CLASSES
from sparkenc._engine.schema.categories import InputColumn
from sparkenc._engine.schema.columns import ColumnResolver
from sparkenc._engine.schema.sql_types import canonicalize_value, is_numeric
from sparkenc._engine.spark import sql
from sparkenc.exceptions import InvalidDataError, InvalidParameterError, InvalidTypeError


@dataclass(frozen=True)
class Label:
    """A label column. `output_classes` are the classes that get an output; without any, the label is numeric.

    Labels are summed after subtracting `offset`, and their squares around `center`. Both keep the precision of
    labels far from zero.
    """

    column: InputColumn
    output_classes: list[str]
    all_classes: list[str]
    center: float = 0.0
    offset: float = 0.0

    def read_value(self, columns: ColumnResolver) -> str:
        if self.output_classes:
            return self.column.read_value(columns, "labelCol").value
        return canonicalize_value(columns.resolve_column(self.column.name, "labelCol")[0], "double")

    def is_present(self, columns: ColumnResolver) -> bool:
        """Return whether the DataFrame has the label column with a usable type."""
        if self.column.name not in columns:
            return False
        try:
            actual = InputColumn.from_column(columns, self.column.name, "labelCol")
        except InvalidTypeError:
            return False
        return self.column.is_compatible(actual) if self.output_classes else _is_quantity(actual.sql_type)

    def format_responses(self, value: str) -> list[str]:
        """Return SQL for each number that is averaged: an indicator per class, or the label minus `offset`."""
        classes = [self.column.parse_text(sql.format_string(name)) for name in self.output_classes]
        shifted = f"({value} - {sql.format_double(self.offset)})" if self.offset else value
        return [f"IF({value} = {class_value}, 1D, 0D)" for class_value in classes] or [shifted]


def resolve_label(df: DataFrame, name: str, as_classes: bool = False, positive_label: object = None) -> Label:
    """Return the label in column `name`. Reading its classes runs a job; a numeric label needs none."""
    columns = ColumnResolver(df)
    column = InputColumn.from_column(columns, name, "labelCol")
    if _is_quantity(column.sql_type) and not as_classes and positive_label is None:
        return Label(column, [], [])
    if column.sql_type != "string" and not _is_quantity(column.sql_type):
        raise InvalidTypeError(f"The label {name!r} is a {column.sql_type}. Give a number, a boolean or text.")
    values = df.selectExpr(f"{column.read_value(columns, 'labelCol').value} AS y").dropna().distinct()
    rows = sorted(map(tuple, values.selectExpr("y", column.format_as_text("y")).limit(MAX_CLASSES + 1).collect()))
    classes = [text for _, text in rows]
    if not classes:
        raise build_unlabelled_error(name)
    if len(classes) > MAX_CLASSES:
        raise InvalidDataError(
            f"The label {name!r} has more than {MAX_CLASSES} classes, the limit. If it is a quantity, cast "
            "it to a number and leave targetType at 'auto'; otherwise merge its rare classes."
        )
    if positive_label is not None:
        matches = [text for value, text in rows if positive_label in (value, text) or str(positive_label) == text]
        if not matches:
            raise InvalidParameterError(
                f"positiveLabel={positive_label!r} never occurs in {name!r}. Give one of: {', '.join(classes)}."
            )
        return Label(column, matches[:1], classes)
    is_binary = len(classes) <= 2 and not as_classes
    return Label(column, classes[-1:] if is_binary else classes, classes)


def require_training_classes(df: DataFrame, label: Label) -> None:
    texts = df.selectExpr(f"{label.column.format_as_text(label.read_value(ColumnResolver(df)))} AS y")
    for (name,) in texts.where(~F.col("y").isin(label.all_classes)).take(1):
        raise InvalidDataError(
            f"The label {label.column.name!r} has the new class {name!r}, which would change the model's "
            "outputs. Fit again on all rows."
        )


def build_unlabelled_error(name: str) -> InvalidDataError:
    return InvalidDataError(
        f"There are no labelled rows: {name!r} is null or NaN, or has no weight, in every row. "
        "Fit on rows that have a label."
    )


def _is_quantity(sql_type: str) -> bool:
    return is_numeric(sql_type) or sql_type == "boolean"
