"""Writing SQL in one dialect: sqlglot renders names, literals, casts and comparisons.

sqlglot renders an unknown function unchanged, and does not know where engines differ in NaN, letter case or array
semantics. Operations that depend on those have a template per tested dialect, and are refused in the others.
"""

import itertools
from typing import Any

from sparkenc._optional import import_optional
from sparkenc._text import suggest_name
from sparkenc.exceptions import InvalidParameterError, UnsupportedPlatformError

_SPARK_TEMPLATES = {
    "nan_to_null": "NANVL({0}, NULL)",
    "nfc": "IF({0} IS NULL, NULL, REFLECT('com.ibm.icu.text.Normalizer', 'compose', {0}, FALSE))",
    "nfkc": "IF({0} IS NULL, NULL, REFLECT('com.ibm.icu.text.Normalizer', 'compose', {0}, TRUE))",
    "lower": "LOWER({0})",
    "trim": "BTRIM(TRANSLATE({0}, {1}, {2}), {3})",
    "elements": "EXPLODE_OUTER({0})",
    "array": "ARRAY({0})",
    "error": "RAISE_ERROR({0})",
    "crc32": "{0}",
    "date_part": "{0}",
}
_DUCKDB_TEMPLATES = {
    "nan_to_null": "NULLIF({0}, 'NaN')",
    "nfc": "NFC_NORMALIZE({0})",
    # DuckDB maps single characters, so it lacks Unicode's rules for the dotted capital I and for a final sigma.
    "lower": (
        "LOWER(REGEXP_REPLACE(REPLACE({0}, CHR(304), 'i' || CHR(775)), "
        r"'([\p{{Lu}}\p{{Ll}}]\pM*)\x{{3a3}}($|[^\p{{Lu}}\p{{Ll}}])', '\1' || CHR(962) || '\2', 'g'))"
    ),
    "trim": "TRIM(TRANSLATE({0}, {1}, {2}), {3})",
    "elements": "UNNEST(CASE WHEN LEN({0}) > 0 THEN {0} ELSE [NULL] END)",
    "array": "[{0}]",
    "error": "ERROR({0})",
    "escaped_text": "({0})",
    "date_part": "CAST({0} AS BIGINT)",
}
_POSTGRES_TEMPLATES = {
    "nan_to_null": "NULLIF({0}, 'NaN')",
    "nfc": "NORMALIZE({0}, NFC)",
    "nfkc": "NORMALIZE({0}, NFKC)",
    # The database's own collation may only know ASCII letters.
    "lower": 'LOWER({0} COLLATE "und-x-icu")',
    "trim": "BTRIM(TRANSLATE({0}, {1}, {2}), {3})",
    "elements": "UNNEST(CASE WHEN CARDINALITY({0}) > 0 THEN {0} ELSE '{{NULL}}' END)",
    "array": "ARRAY[{0}]",
    # Plain SQL has no function that raises, but a failed cast reports its operand.
    "error": "CAST({0} AS INT)",
    "escaped_text": "({0})",
    "date_part": "CAST({0} AS BIGINT)",
}
_TEMPLATES = {
    "spark": _SPARK_TEMPLATES,
    "databricks": _SPARK_TEMPLATES,
    "duckdb": _DUCKDB_TEMPLATES,
    "postgres": _POSTGRES_TEMPLATES,
}
# These get the joins alone. They are the sqlglot dialects of SQL engines that have a null-safe comparison.
_JOIN_ONLY_DIALECTS = ("athena", "bigquery", "mysql", "presto", "snowflake", "sqlite", "trino", "tsql")
_POSTGRES_MAX_NAME_BYTES = 63


class Dialect:
    """All methods take and return SQL text, unless a parameter is called `name` or `text`."""

    def __init__(self, name: str) -> None:
        names = sorted([*_TEMPLATES, *_JOIN_ONLY_DIALECTS])
        if name not in names:
            raise InvalidParameterError(f"The SQL dialect {name!r} is not supported. {suggest_name(name, names)}")
        self.name = name
        self._sqlglot = import_optional("sqlglot", "sql")
        self._exp = self._sqlglot.exp
        self._templates = _TEMPLATES.get(name, {})
        self.is_spark = self._templates is _SPARK_TEMPLATES

    def require_operation(self, operation: str, subject: str) -> None:
        """Refuse `subject`, a part of the model, if the dialect lacks the `operation` that it requires."""
        if operation not in self._templates:
            names = ", ".join(name for name, templates in _TEMPLATES.items() if operation in templates)
            raise self.create_error(subject, f"Use one of the dialects {names}, or score with sparkenc.local.")

    def format_operation(self, operation: str, subject: str, *operands: str) -> str:
        """Return a dialect-specific `operation` on `operands`, or refuse `subject`."""
        self.require_operation(operation, subject)
        return self._templates[operation].format(*operands)

    def create_error(self, subject: str, remedy: str) -> UnsupportedPlatformError:
        return UnsupportedPlatformError(f"The SQL dialect {self.name!r} cannot express {subject}. {remedy}")

    def quote_name(self, name: str) -> str:
        """Return `name` as one quoted identifier."""
        if self.is_spark and "${" in name:
            raise self.create_error(f"the name {name!r}", "Spark substitutes ${...} in a query. Rename it.")
        if self.name == "postgres" and len(name.encode()) > _POSTGRES_MAX_NAME_BYTES:
            raise self.create_error(f"the name {name!r}", f"Shorten it to {_POSTGRES_MAX_NAME_BYTES} bytes.")
        if "\0" in name or (self.name == "bigquery" and {"\\", "`"} & set(name)):
            raise self.create_error(f"the name {name!r}", "Rename it.")
        return self._render_expression(self._exp.to_identifier(name, quoted=True))

    def format_table_name(self, text: str) -> str:
        """Return the user's table name, which is written as in this dialect, with every part quoted."""
        try:
            table = self._sqlglot.parse_one(text, into=self._exp.Table, dialect=self.name)
            name_nodes = (self._exp.Table, self._exp.Identifier)
            is_name = all(isinstance(node, name_nodes) and not node.comments for node in table.walk())
        except (self._sqlglot.errors.SqlglotError, TypeError):
            is_name = False
        if not is_name:
            raise InvalidParameterError(
                f"table must name a table or view, such as 'sales.orders', got {text!r}. Quote a part that has "
                f"special characters as the dialect {self.name!r} does."
            )
        # Quoting must not change which table an unquoted name resolves to.
        normalize = self._sqlglot.Dialect.get_or_raise(self.name).normalize_identifier
        parts = map(normalize, table.parts) if self.name in ("postgres", "snowflake") else table.parts
        return ".".join(self.quote_name(part.name) for part in parts)

    def format_text(self, text: str) -> str:
        """Return `text` as a string expression. Control characters are escaped, so that the query survives a file."""
        if self.is_spark:
            # sqlglot writes \f and \v, which Spark reads as letters, and leaves ${...} open to substitution.
            escaped = (c if (c.isprintable() and c not in "'\\$") or c > "\uffff" else f"\\u{ord(c):04x}" for c in text)
            return f"'{''.join(escaped)}'"
        if self.name == "postgres" and "\0" in text:
            raise self.create_error(f"the text {text!r}", "PostgreSQL's text has no NUL character. Remove the value.")
        pieces = []
        for is_printable, characters in itertools.groupby(text, str.isprintable):
            if is_printable:
                pieces.append(self._render_expression(self._exp.Literal.string("".join(characters))))
            else:
                pieces += [f"CHR({ord(character)})" for character in characters]
        expression = " || ".join(pieces) or "''"
        return (
            expression
            if text.isprintable()
            else self.format_operation("escaped_text", f"the text {text!r}", expression)
        )

    def format_number(self, value: float, is_integer: bool) -> str:
        """Return `value` exactly. A plain literal would be a decimal, which some engines round twice."""
        return str(int(value)) if is_integer else self.format_cast(f"'{float(value)!r}'", "double")

    def format_cast(self, value: str, spark_type: str) -> str:
        data_type = self._exp.DataType.build(spark_type, dialect="spark")
        return self._render_expression(self._exp.Cast(this=self._exp.Var(this=value), to=data_type))

    def compare_null_safe(self, left: str, right: str, placeholder: str) -> str:
        """Return whether `left` equals `right` or both are null. `placeholder` is any literal of their type."""
        if self.name == "postgres":
            # PostgreSQL has no hash join on IS NOT DISTINCT FROM, and would compare every pair of rows.
            values_match = f"COALESCE({left}, {placeholder}) = COALESCE({right}, {placeholder})"
            return f"{values_match} AND ({left} IS NULL) = ({right} IS NULL)"
        return self._render_expression(
            self._exp.NullSafeEQ(this=self._exp.Var(this=left), expression=self._exp.Var(this=right))
        )

    def _render_expression(self, expression: Any) -> str:
        return expression.sql(self.name, unsupported_level=self._sqlglot.ErrorLevel.RAISE)
