from pathlib import Path

import pandas as pd

from sparkenc.cli.console.summary import _describe_training
from sparkenc.cli.main import main


def test_the_summary_describes_the_label_the_row_key_and_the_columns(local_spark, capsys):
    cities = ["New York", "new-york", "NewYork", "Oslo", "oslo.", "Lima", "-1", "1"]
    labels = ["yes", "no", "no", "yes", "NO_LABEL"]
    lines = [f"{index},2024-01-31,{cities[index % 8]},{index % 2}.5,{labels[index % 5]}" for index in range(40)]
    Path("in.csv").write_text("\n".join(["order,day,city,price,bought", *lines]))
    options = "--encoder mean --columns city --label bought --missing NO_LABEL --set idCols=[order]"
    assert main(f"encode in.csv {options} --output out.csv".split()) == 0
    summary = capsys.readouterr().out
    assert "Label bought: positive class 'yes', 8 rows without a label\n" in summary
    assert "Row key: 'order'" in summary
    assert "Not encoded (dates, amounts or empty): day\nNot encoded (numbers): price\n" in summary
    assert "city has 2 groups of categories that differ" in summary
    assert "'New York', 'NewYork', 'new-york'" in summary


def test_spellings_of_one_category_share_a_fold(run_job):
    shops = [f"s{index // 2}{' ' * (index % 2)}" for index in range(40)]
    pd.DataFrame({"shop": shops, "y": [index // 2 % 2 for index in range(40)]}).to_csv("in.csv", index=False)
    run_job("encode in.csv --encoder mean --columns shop --fold-by shop --label y --set prior=0.5 --output out.csv")
    assert set(pd.read_csv("out.csv")["shop_mean"]) == {0.5}


def test_partition_values_with_leading_zeros_are_distinct_categories(run_job):
    for value in ("007", "7"):
        Path(f"in/zip={value}").mkdir(parents=True)
        pd.DataFrame({"n": [1]}).to_parquet(f"in/zip={value}/a.parquet")
    run_job("encode in --encoder label --columns zip --output out.csv")
    assert Path("out.csv").read_text() == "n,zip,zip_label\n1,007,0\n1,7,1\n"


def test_each_decision_of_tuning_gets_a_line_of_the_summary():
    result = {
        "unused": {},
        "labels": [],
        "similar_categories": [],
        "method": "Means use 5 folds.\nTuning keeps crosses.",
    }
    assert _describe_training(result) == ["Means use 5 folds.", "Tuning keeps crosses."]
