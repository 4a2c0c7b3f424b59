"""The query that encodes a table by joining a model's lookup tables to it."""

from collections.abc import Mapping, Sequence

from sparkenc._engine.spark.hashing import format_bucket
from sparkenc._engine.spark.sql import format_rounded, format_sum
from sparkenc._export.categories import format_category, format_key_comparison
from sparkenc._export.dialects import Dialect
from sparkenc._export.tables import DEFAULT_PREFIX, LookupTable, plan_lookup_tables
from sparkenc._text import suggest_name
from sparkenc.exceptions import InvalidParameterError
from sparkenc.local.datasets import EncoderData
from sparkenc.local.description import Feature, InputColumn, SummedOutput
from sparkenc.local.frames import split_column_path

# SQL for each output, by name.
Outputs = dict[str, str]


def create_query(
    encoders: Sequence[EncoderData],
    table: str,
    dialect: str = "spark",
    prefix: str = DEFAULT_PREFIX,
    columns: Mapping[str, str] | None = None,
) -> str:
    """Return the query for `table`. Of each encoder's `values`, only the rows for unseen categories are read."""
    descriptions = [data.description for data in encoders]
    input_names = [column.source_name for description in descriptions for column in description.inputs]
    input_names += [name for d in descriptions for names in d.assembled_vectors.values() for name in names]
    for name in (columns or {}).keys() - set(input_names):
        raise InvalidParameterError(f"columns names {name!r}, which is no input. {suggest_name(name, input_names)}")
    lookup_tables = plan_lookup_tables(descriptions, prefix)
    builder = _QueryBuilder(Dialect(dialect), table, columns or {})
    outputs: Outputs = {}
    for index, data in enumerate(encoders):
        encoder_outputs: Outputs = {}
        for feature in data.description.features:
            levels = [t for t in lookup_tables if t.encoder_index == index and t.feature is feature]
            encoder_outputs |= builder.encode_feature(data, feature, levels)
        for name, total in data.description.summed_outputs.items():
            encoder_outputs[name] = builder.format_total(total, encoder_outputs)
        outputs |= {name: encoder_outputs[name] for name in data.description.output_names}
        for name, parts in data.description.assembled_vectors.items():
            outputs[name] = builder.assemble_vector(name, parts, outputs)
    return builder.format_query(outputs)


class _QueryBuilder:
    """Collects the joins that the outputs require. The user's table has the alias `source`."""

    def __init__(self, dialect: Dialect, table: str, columns: Mapping[str, str]) -> None:
        self._dialect, self._columns = dialect, columns
        self._source = f"{dialect.format_table_name(table)} AS source"
        self._joins: list[str] = []

    def format_query(self, outputs: Outputs) -> str:
        items = ["source.*", *(f"{value} AS {self._dialect.quote_name(name)}" for name, value in outputs.items())]
        return "\n".join(["SELECT\n  " + ",\n  ".join(items), f"FROM {self._source}", *self._joins])

    def encode_feature(self, data: EncoderData, feature: Feature, levels: list[LookupTable]) -> Outputs:
        for encoding in feature.encodings:
            if encoding.is_vector:
                subject = f"the sparse vector {encoding.output_names[0]!r}"
                raise self._dialect.create_error(subject, "Fit with vector=False, or score with sparkenc.local.")
        if feature.is_array:
            return self._encode_array(data, feature, levels)
        categories = [self._read_category(column) for column in feature.inputs]
        outputs, joins = self._encode_categories(data, feature, levels, categories)
        self._joins += joins
        is_missing = " OR ".join(f"{category} IS NULL" for category in categories[: len(feature.own_inputs)])
        return _replace_missing(feature, outputs, is_missing)

    def format_total(self, total: SummedOutput, outputs: Outputs) -> str:
        value = format_sum([outputs[name] for name in total.term_names])
        return format_rounded(value, self._dialect.format_number(total.step, is_integer=False)) if total.step else value

    def assemble_vector(self, name: str, parts: list[str], outputs: Outputs) -> str:
        nan = self._dialect.format_number(float("nan"), is_integer=False)
        values = (self._dialect.format_cast(outputs.get(part) or self._read_column(part), "double") for part in parts)
        elements = ", ".join(f"COALESCE({value}, {nan})" for value in values)
        return self._dialect.format_operation("array", f"the feature vector {name!r}", elements)

    def _encode_array(self, data: EncoderData, feature: Feature, levels: list[LookupTable]) -> Outputs:
        """Encode each distinct array once and join it back, which requires no row id and no correlated subquery."""
        dialect, (column,) = self._dialect, feature.inputs
        array, alias = self._read_column(column.name), f"arrays_{len(self._joins)}"
        element = dialect.format_operation("elements", f"the array column {column.name!r}", array)
        exploded = f"SELECT {array} AS array_value, {element} AS element FROM {self._source}"
        category = format_category(dialect, column, "exploded.element")
        distinct = f"SELECT DISTINCT exploded.array_value, {category} AS category FROM ({exploded}) AS exploded"
        values, joins = self._encode_categories(data, feature, levels, ["elements.category"])
        aggregates = {
            name: f"{'MAX' if encoding.indicator_size else 'AVG'}({values[name]})"
            for encoding in feature.encodings
            for name in encoding.output_names
        }
        aggregates = _replace_missing(feature, aggregates, "COUNT(elements.category) = 0")
        items = ", ".join(f"{value} AS output_{index}" for index, value in enumerate(aggregates.values()))
        clauses = [f"SELECT elements.array_value, {items}", f"FROM ({distinct}) AS elements", *joins]
        subquery = "\n  ".join([*clauses, "GROUP BY elements.array_value"])
        condition = dialect.compare_null_safe(array, f"{alias}.array_value", "'{}'")
        self._joins.append(f"LEFT JOIN (\n  {subquery}\n) AS {alias} ON {condition}")
        return {name: f"{alias}.output_{index}" for index, name in enumerate(aggregates)}

    def _encode_categories(
        self, data: EncoderData, feature: Feature, levels: list[LookupTable], categories: list[str]
    ) -> tuple[Outputs, list[str]]:
        """Return the outputs for one category of each input, and the joins that they read."""
        if feature.is_hashed:
            return self._hash_categories(feature, categories), []
        dialect = self._dialect
        aliases = [f"lookup_{len(self._joins) + table.level}" for table in levels]
        joins = [self._format_join(table, alias, categories) for table, alias in zip(levels, aliases, strict=True)]
        unseen_values = data.select_unseen_values(feature)[None]
        outputs: Outputs = {}
        for column in levels[0].value_columns:
            candidates = [f"{alias}.{dialect.quote_name(column.name)}" for alias in aliases]
            unseen_value = dialect.format_number(column.compute_values(unseen_values)[0], column.encoding.is_integer)
            if feature.raises_on_unseen:
                error = self._format_unseen_error(feature, categories, unseen_value)
                outputs[column.name] = f"CASE WHEN {candidates[0]} IS NULL THEN {error} ELSE {candidates[0]} END"
            else:
                outputs[column.name] = f"COALESCE({', '.join(candidates)}, {unseen_value})"
        return outputs, joins

    def _format_join(self, table: LookupTable, alias: str, categories: list[str]) -> str:
        conditions = [
            format_key_comparison(self._dialect, column, category, f"{alias}.{self._dialect.quote_name(key)}")
            for (key, column), category in zip(table.keys.items(), categories[table.level :], strict=True)
        ]
        name = self._dialect.format_table_name(".".join(map(self._dialect.quote_name, table.name.split("."))))
        return f"LEFT JOIN {name} AS {alias} ON {' AND '.join(conditions)}"

    def _hash_categories(self, feature: Feature, categories: list[str]) -> Outputs:
        self._dialect.require_operation("crc32", f"the hashing of the column {feature.name!r}")
        sql_types = [column.sql_type for column in feature.inputs]
        values = list(map(self._dialect.format_cast, categories, sql_types))
        outputs: Outputs = {}
        for encoding in feature.encodings:
            bucket = format_bucket(values, sql_types, len(encoding.output_names), encoding.integers_as_long)
            outputs |= {name: f"int({bucket} = {index})" for index, name in enumerate(encoding.output_names)}
        return outputs

    def _format_unseen_error(self, feature: Feature, categories: list[str], unseen_value: str) -> str:
        dialect, subject = self._dialect, f"handleInvalid='error' for the column {feature.name!r}"
        texts = " || ', ' || ".join(
            f"COALESCE({dialect.format_cast(category, 'string')}, 'null')" for category in categories
        )
        start, end = map(dialect.format_text, feature.describe_unseen_error())
        error = dialect.format_operation("error", subject, f"{start} || {texts} || {end}")
        if feature.handle_missing == "category":
            return error
        # An array's null elements are evaluated before `_replace_missing` applies.
        return f"CASE WHEN {categories[0]} IS NULL THEN {unseen_value} ELSE {error} END"

    def _read_category(self, column: InputColumn) -> str:
        value = self._read_column(column.source_name)
        if not (self._dialect.is_spark and {"nfc", "nfkc"} & set(column.text_normalization)):
            return format_category(self._dialect, column, value)
        # Spark composes characters by reflection, which it refuses in a join condition.
        alias, texts = f"texts_{len(self._joins)}", f"SELECT DISTINCT {value} AS text FROM {self._source}"
        subquery = f"SELECT text, {format_category(self._dialect, column, 'text')} AS category FROM ({texts})"
        self._joins.append(f"LEFT JOIN ({subquery}) AS {alias} ON {value} = {alias}.text")
        return f"{alias}.category"

    def _read_column(self, name: str) -> str:
        path = [self._columns[name]] if name in self._columns else split_column_path(name)
        column = f"source.{self._dialect.quote_name(path[0])}"
        for field in map(self._dialect.quote_name, path[1:]):
            column = f"({column}).{field}"
        return column


def _replace_missing(feature: Feature, outputs: Outputs, is_missing: str) -> Outputs:
    if feature.handle_missing == "category":
        return outputs
    replacement = "NULL" if feature.handle_missing == "null" else "0"
    return {name: f"CASE WHEN {is_missing} THEN {replacement} ELSE {value} END" for name, value in outputs.items()}
