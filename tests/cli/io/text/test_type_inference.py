from datetime import datetime, timezone

import pytest
from pyspark.sql import functions as F

from sparkenc.cli.io.raw_table import ROW_ORDER
from sparkenc.cli.io.text.column_types import PASSTHROUGH, ColumnType
from sparkenc.cli.io.text.type_inference import select_column_type
from sparkenc.exceptions import InvalidDataError


def format_csv_column(values, delimiter=","):
    return f"id{delimiter}x\n" + "".join(f'{i}{delimiter}"{value}"\n' for i, value in enumerate(values))


@pytest.fixture
def infer_type(create_input):
    def infer_type(values, role=None, training_type=None, **options):
        file = create_input(format_csv_column(values, options.get("delimiter", ",")), **options)
        return select_column_type(
            "x", file.open_table(), file.job, role, training_type and ColumnType(training_type)
        ).name

    return infer_type


@pytest.mark.parametrize(
    ("values", "role", "expected"),
    [
        (["7", "-12", "", "NA"], None, "integer"),
        (["7", "007"], None, "text"),
        (["7", "+4712345678"], None, "text"),
        (["7", "12345678901234567890123"], None, "text"),
        (["22", "0.42", "1e3"], None, "number"),
        (["1.1", "1.10"], "category", "text"),
        (["2024-01-31", "2024-02-01"], "id", "text"),
        (["1.0", "12345678901234567890123.0"], "category", "text"),
        (["TRUE", "false"], None, "boolean"),
        (["+1", "-1", "n/a"], "label", "number"),
        (["yes", "no"], "label", "text"),
        (["1", "2", "3+"], "classes", "text"),
        (["2024-01-31", "2024-02-01"], None, PASSTHROUGH),
        (["2024-01-31", "2024-02-01"], "category", "text"),
        (["$1.50", "$20"], None, PASSTHROUGH),
        (["1.5", "2.5", "#DIV/0!"], None, PASSTHROUGH),
    ],
)
def test_the_type_follows_from_the_values_and_the_role(infer_type, values, role, expected):
    assert infer_type(values, role) == expected


def test_a_later_file_takes_the_training_types(infer_type):
    assert infer_type(["7", "12"], "category", training_type="text") == "text"
    assert infer_type(["7", "12"], None, training_type="number") == "number"
    assert infer_type(["7", "A1"], None, training_type="integer") == PASSTHROUGH
    assert infer_type(["7", "A1"], "id", training_type="integer") == "text"


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (["1", "0", "?"], {"role": "label"}, r"numeric label, but contains '\?'.*--missing"),
        (["1.250", "2.500"], {"role": "label", "delimiter": ";"}, "'1.250'.*--decimal"),
        (["1.5", "2,5"], {"role": "label"}, "'1.5' and '2,5'"),
        (["01/02/2024"], {"role": "order"}, "'01/02/2024'.*--date-order"),
        (["13/02/2024", "02/13/2024"], {"role": "order"}, "both '13/02/2024' and '02/13/2024'"),
        (["2024-01-31", "soon"], {"role": "order"}, "contains 'soon'"),
        (["7", "007"], {"role": "category", "training_type": "integer"}, "contains '007'.*--types x=text"),
    ],
)
def test_an_invalid_or_ambiguous_value_is_reported_with_its_remedy(infer_type, values, options, message):
    with pytest.raises(InvalidDataError, match=message):
        infer_type(values, **options)


def test_na_is_namibia_in_text_and_missing_in_a_number(create_input):
    table = create_input("country,y\nNA,NA\nNO,1\n").read_input(roles={"y": "label"})
    assert [tuple(row) for row in table.training_frame.collect()] == [("NA", None), ("NO", 1)]


@pytest.mark.parametrize(
    ("date_order", "numeric"), [("dmy", ["03/02/2024", "3.2.2024", "3-2-24"]), ("mdy", ["2/3/2024", "02-03-24"])]
)
def test_all_formats_of_a_date_give_one_timestamp(create_input, date_order, numeric):
    days = [*numeric, "2024-02-03", "2024/2/3", "3 Feb 2024", "February 3, 2024", "03-FEB-24", "2024-02-03 12:00 AM"]
    evenings = ["2024-02-03T18:30:00", "2024-02-03T19:30:00.000+01:00", f"{numeric[0]} 6:30 pm", "3 Feb 2024, 18:30"]
    table = create_input(format_csv_column(days + evenings), date_order=date_order).read_input(roles={"x": "order"})
    actual = [seconds for _, seconds in sorted(table.frame.select(ROW_ORDER, F.col("x").cast("long")).collect())]
    midnight = datetime(2024, 2, 3, tzinfo=timezone.utc).timestamp()
    assert actual == [midnight] * len(days) + [midnight + 18.5 * 3600] * len(evenings)


def test_an_invalid_date_is_rejected(create_input):
    with pytest.raises(InvalidDataError, match="Cannot parse '2024-02-31' in column 'x' as a date"):
        create_input(format_csv_column(["2024-02-01", "2024-02-31"])).read_input(roles={"x": "order"})


def test_an_integer_outside_the_64_bit_range_is_rejected(create_input):
    file = create_input(format_csv_column(["0009223372036854775807", "9223372036854775808"]), types={"x": "integer"})
    with pytest.raises(InvalidDataError, match="Cannot parse '9223372036854775808'"):
        file.read_input()
