"""`numBins` and `dateParts` on the text of a CSV or JSON file."""

from pathlib import Path

import pandas as pd

import sparkenc.local
from tests.sessions import override_settings

TRAINING_CSV = """zip;price;ordered
007;1,5;31.01.2024 23:30
7;2,5;01.07.2024 00:10
007;10,5;2024-07-01T03:00:00Z
7;NA;
"""


def test_columns_are_parsed_for_their_derivation_and_apply_keeps_the_training_zone(run_job, local_spark):
    Path("in.csv").write_text(TRAINING_CSV)
    options = "--encoder onehot --columns zip,price,ordered --set numBins=2 --set dateParts=[hour]"
    run_job(f"encode in.csv {options} --set crosses=[[zip,ordered_hour]] --model model --output out.csv")
    encoded = pd.read_csv("out.csv", sep=";")
    assert encoded["zip_007"].tolist() == [1, 0, 1, 0]
    assert encoded["price_up_to_2"].tolist() == [1, 0, 0, 0]
    assert encoded["ordered_hour_23"].tolist() == [1, 0, 1, 0]  # The session is in New York.

    new_rows = pd.DataFrame({"zip": "7", "price": [1, 99], "ordered": ["2025-01-01 00:30", "2025-01-01T04:30:00Z"]})
    new_rows.to_json("new.json", orient="records", lines=True)
    with override_settings(local_spark, {"spark.sql.session.timeZone": "Asia/Tokyo"}):
        run_job("apply model new.json --output new.csv")
    applied = pd.read_csv("new.csv")
    assert applied[["price_over_2", "ordered_hour_0", "ordered_hour_23"]].values.tolist() == [[0, 1, 0], [1, 0, 1]]
    row = {"zip": "7", "price": 1, "ordered": pd.Timestamp("2025-01-01 00:30")}
    assert sparkenc.local.load("model").transform_row(row)["ordered_hour_0"] == 1


def test_a_listed_column_with_other_cells_is_refused(run_failing_job):
    Path("in.csv").write_text("shop,price\na,1.5\nb,free\n")
    error = run_failing_job("encode in.csv --set 'numBins={price: 2}' --output out.csv")
    assert "Column 'price' must contain numbers for numBins, but contains 'free'" in error
    error = run_failing_job("encode in.csv --set 'dateParts={shop: month}' --output out.csv")
    assert "Column 'shop' must contain dates for dateParts" in error
