import pytest

from sparkenc.cli.io.csv_writer import count_formulas, escape_formulas
from sparkenc.cli.io.json_writer import require_json_compatible
from sparkenc.exceptions import InvalidTypeError

FORMULAS = [
    "=1+1",
    "@SUM(A1)",
    " \t=A1",
    "\r\n=A1",
    '+HYPERLINK ("x")',
    "-2+3+cmd|' /C calc'!A0",
    "-1+\nLOG10(2)",
    "+Sheet1!A1",
    "\uff1dSUM(A1)",
    "-\u0421\u0423\u041c\u041c(A1)",
]
INERT_CELLS = ["-5", "-none-", "+44 20", "@name", "+1 (555) 010-0000", "a=1", "=", "-", "@name thanks!", "-1e-5"]


def test_only_cells_and_names_that_call_something_are_escaped(spark):
    cells = FORMULAS + INERT_CELLS
    frame = spark.range(1).selectExpr(*(f"string(unhex('{cell.encode().hex()}'))" for cell in cells)).toDF(*cells)
    escaped = escape_formulas(frame, None)
    expected = [f"'{cell}" for cell in FORMULAS] + INERT_CELLS
    assert list(escaped.head()) == escaped.columns == expected
    assert count_formulas(frame, ["=added"], None) == 2 * len(FORMULAS) + 1


def test_map_keys_that_json_would_garble_are_rejected(spark):
    (field,) = spark.sql("SELECT array(struct(map(DATE'2024-01-31', 1))) AS visits").schema
    with pytest.raises(InvalidTypeError, match="'visits' has map keys of type date"):
        require_json_compatible(field.name, field.dataType)
