"""Python values become the categories that Spark makes of them."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from sparkenc.exceptions import InvalidTypeError
from sparkenc.local.categories import CategoryParser
from sparkenc.local.description import InputColumn
from sparkenc.local.factorization import factorize_elements
from sparkenc.local.time_zones import parse_time_zone

NOON_UTC = datetime.datetime(2024, 7, 1, 12, tzinfo=datetime.timezone.utc)


def create_parser(sql_type, **options):
    return CategoryParser(InputColumn("c", sql_type, **options))


def test_null_values_are_compared_after_normalization():
    parser = create_parser("string", text_normalization=("trim", "lower", "nfkc"), null_values=("n/a",))
    values = pa.array([" N/A\u3000", "\uff30aris\u00a0", "a\u202fb", "\x1fa", None])
    assert parser.parse_array(values) == [None, "paris", "a b", "\x1fa", None]


def test_array_elements_are_distinct_after_normalization():
    parser = create_parser("string", text_normalization=("lower",), null_values=("?",))
    row_indices, (codes, categories) = factorize_elements("c", pa.array([["A", "a", "?"], [], None, ["b"]]), parser)
    actual = [(row_index, categories[code]) for row_index, code in zip(row_indices, codes, strict=True)]
    assert actual == [(0, None), (0, "a"), (1, None), (2, None), (3, "b")]


@pytest.mark.parametrize(
    ("name", "offset_hours"),
    [("Z", 0), ("Etc/UTC", 0), ("+8", 8), ("-0330", -3.5), ("GMT+05:30", 5.5), ("UT-1", -1), ("EST", -5), ("PST", -7)],
)
def test_time_zones_are_parsed_as_spark_spells_them(name, offset_hours):
    assert NOON_UTC.astimezone(parse_time_zone(name)).utcoffset() == datetime.timedelta(hours=offset_hours)


def test_zoneless_timestamps_are_read_in_the_training_zone():
    parser = create_parser("timestamp", time_zone="America/New_York")
    values = [
        NOON_UTC,
        datetime.datetime(2024, 7, 1, 8),
        pd.Timestamp("2024-07-01 08:00"),
        np.datetime64("2024-07-01T08"),
    ]
    assert set(map(parser.parse_value, values)) == {NOON_UTC.timestamp() * 1e6}


def test_instants_become_wall_clock_times_of_the_training_zone():
    parser = create_parser("timestamp_ntz", time_zone="America/New_York")
    assert parser.format_category(parser.parse_value(NOON_UTC)) == "2024-07-01 08:00:00"


@pytest.mark.parametrize(
    ("sql_type", "value", "expected"),
    [
        ("double", 4006381333931.0, "4006381333931"),
        ("double", 2.0**62, str(2**62)),
        ("double", -(2.0**63), str(-0x43E0000000000000)),
        ("double", -0.0, "0"),
        ("double", np.inf, str(2**62)),
        ("double", 1.5, "1500000"),
        ("float", 16777216.0, "16777216"),
        ("decimal(38,0)", Decimal("9" * 38), "9" * 38),
        ("decimal(10,2)", Decimal("-7.00"), "-7"),
    ],
)
def test_integral_numbers_are_hashed_as_their_digits(sql_type, value, expected):
    parser = create_parser(sql_type)
    assert parser.format_for_hashing(parser.parse_value(value), integers_as_long=True) == expected


def test_format_1_hashes_integral_doubles_as_millionths():
    assert create_parser("double").format_for_hashing(7.0, integers_as_long=False) == "7000000"


def test_single_precision_values_match_the_doubles_that_print_alike():
    assert create_parser("double").parse_array(pa.array([1.1, None], pa.float32())) == [1.1, None]


@pytest.mark.parametrize(
    ("sql_type", "value"), [("string", 1), ("long", True), ("date", "2024-01-01"), ("double", [1])]
)
def test_a_value_of_another_type_raises(sql_type, value):
    with pytest.raises(InvalidTypeError, match=f"had the type {sql_type} in training"):
        create_parser(sql_type).parse_value(value)
