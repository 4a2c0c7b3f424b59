"""Which frames are training rows. The label is noise, so any link from value to label is a leak."""

import numpy as np
import pytest
from pyspark.ml import Pipeline, Transformer
from pyspark.ml.feature import Bucketizer, StringIndexer
from pyspark.sql import functions as F
from pytest import approx

import sparkenc
from sparkenc import MeanEncoder
from sparkenc._config.detection import DETECTION
from sparkenc._config.performance import PERFORMANCE
from sparkenc.exceptions import LeakageError
from tests.frames import (
    collect_column,
    collect_in_order,
    collect_sorted,
    count_jobs,
    create_frame,
    generate_noise_rows,
    generate_titanic_rows,
    measure_leakage,
)

ROWS = 3000


def fit(df, **params):
    return MeanEncoder(inputCol="c", **params).fit(df)


def collect_means(df):
    return collect_column(df, "c_mean", "id" if "id" in df.columns else None)


def is_new(model, df):
    values = collect_means(model.transform(df))
    return values == collect_means(model.copy({model.applyAs: "new"}).transform(df))


@pytest.fixture(scope="module")
def train(spark, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("train") / "rows")
    create_frame(spark, generate_noise_rows()).write.parquet(path)
    return spark.read.parquet(path)


@pytest.fixture(scope="module", params=["id", "no id"])
def case(request, train):
    """A training frame and its model, with rows told apart by an id or only by a measurement."""
    df = train if request.param == "id" else train.drop("id")
    return df, fit(df)


@pytest.mark.parametrize("params", [{"smoothing": 0}, {}, {"method": "expanding"}, {"stratify": True}], ids=str)
def test_a_noise_label_cannot_be_predicted_from_ten_thousand_levels(spark, params):
    df = create_frame(spark, generate_noise_rows(30_000, 10_000))
    assert measure_leakage(fit(df, **params).transform(df)) < 0.02


def test_the_plain_mean_does_leak(spark):
    df = create_frame(spark, generate_noise_rows(30_000, 10_000))
    assert measure_leakage(fit(df, method="plain").transform(df)) > 0.5


@pytest.mark.parametrize("params", [{}, {"smoothing": "auto"}, {"foldBy": ["id"]}], ids=str)
def test_changing_a_label_never_changes_that_rows_value(spark, params):
    data = generate_noise_rows(400, 20).assign(label=lambda d: d["x"] * 2 + d["c"].astype(int))
    changed = data.assign(label=data["label"].mask(data["id"] == 7, 1e18))
    before, after = (
        collect_means(fit(df, **params).transform(df)) for df in (create_frame(spark, d) for d in (data, changed))
    )
    assert before[7] == after[7] and before != after


@pytest.mark.parametrize("method", ["kfold", "expanding"])
def test_changing_a_groups_labels_changes_none_of_its_values(spark, method):
    data = generate_noise_rows(400, 10).assign(customer=lambda d: d["id"] % 40)
    own = (data["customer"] == 3).to_numpy()
    frames = [create_frame(spark, data), create_frame(spark, data.assign(label=data["label"].mask(own, 9)))]
    params = {"foldBy": ["customer"], "method": method, "prior": 0.5}
    before, after = (np.array(collect_means(fit(df, **params).transform(df))) for df in frames)
    assert (before[own] == after[own]).all() and (before != after).any()


SAME_ROWS = {
    "selected again": lambda df: df.select("*"),
    "reordered": lambda df: df.orderBy(F.desc("x")).select(*reversed(df.columns)),
    "repartitioned": lambda df: df.repartition(5),
    "column added": lambda df: df.withColumn("extra", F.create_map(F.lit("a"), F.rand())),
    "columns dropped": lambda df: df.select("c", "label"),
    "columns rewritten": lambda df: df.withColumns(
        {"x": F.least("x", F.lit(1.0)), "id": F.monotonically_increasing_id()}
    ),
    "types narrowed": lambda df: df.withColumn("label", F.col("label").cast("boolean").cast("int")),
}
SOME_ROWS = {
    "filtered": lambda df, new: df.where("x > 0.5"),
    "sampled": lambda df, new: df.sample(0.1, seed=1),
    "one row": lambda df, new: df.orderBy("x").limit(1),
    "mixed": lambda df, new: df.where("x > -0.5").union(new.select(df.columns)),
}


@pytest.mark.parametrize("change", SAME_ROWS)
def test_the_training_rows_are_out_of_fold_however_they_come(case, change):
    df, model = case
    assert measure_leakage(model.transform(SAME_ROWS[change](df))) < 0.08
    assert "out of fold" in model.lastDecision


@pytest.mark.parametrize("change", SOME_ROWS)
def test_some_training_rows_keep_their_values(spark, case, change):
    df, model = case
    whole = collect_in_order(model.transform(df)).set_index("x")["c_mean"]
    part = collect_in_order(
        model.transform(SOME_ROWS[change](df, create_frame(spark, generate_noise_rows(2000, seed=1, first_id=ROWS))))
    )
    part = part[part["x"].isin(whole.index)]
    assert part["c_mean"].tolist() == whole[part["x"]].tolist() != []


def test_training_rows_without_their_label_keep_their_values(case):
    df, model = case
    assert collect_means(model.transform(df.drop("label"))) == collect_means(model.transform(df))


def test_a_cached_frame_is_recognised_and_stays_cached(train):
    cached = train.select("*").cache()
    assert measure_leakage(fit(train).transform(cached)) < 0.08 and measure_leakage(fit(cached).transform(train)) < 0.08
    assert cached.storageLevel.useMemory
    cached.unpersist()


def test_a_loaded_model_decides_alike_and_runs_no_job_without_key_and_label(spark, case, tmp_path):
    df, model = case
    model.save(str(tmp_path))
    loaded, expected = sparkenc.load(tmp_path), collect_means(model.transform(df))
    assert collect_means(loaded.transform(df)) == collect_means(loaded.transform(df.drop("label"))) == expected
    with count_jobs(spark) as get_job_count:
        loaded.transform(df.select("c"))
        assert "all training rows" in loaded.lastDecision
        model.copy({model.applyAs: "new"}).transform(df)
        model.transform(df)
        assert get_job_count() == 0


@pytest.mark.parametrize(
    ("category", "is_keyless", "is_skewed"),
    [
        ("id", False, False),
        ("IF(id < 200, id div 2, id)", True, False),
        ("id div 2", True, False),
        ("id div 10", True, True),
        ("IF(id % 4 = 0, -1, id)", True, True),
    ],
)
def test_models_save_and_load_however_many_rows_have_duplicates(
    spark, tmp_path, override_thresholds, category, is_keyless, is_skewed
):
    override_thresholds(PERFORMANCE, min_rows_for_duplicate_counting=0)
    override_thresholds(DETECTION, signature_row_count=1500 if is_keyless else ROWS)
    df = spark.range(ROWS).selectExpr(f"string({category}) AS c", "pmod(hash(id), 2) AS label")
    model = fit(df)
    model.save(str(tmp_path))
    loaded = sparkenc.load(tmp_path)
    assert (
        loaded._statistics.identity.row_key.is_keyless,
        loaded._statistics.identity.row_key.has_skewed_duplicates,
    ) == (is_keyless, is_skewed)
    assert sorted(collect_means(loaded.transform(df))) == sorted(collect_means(model.transform(df)))


class Spy(Transformer):
    def _transform(self, dataset):
        self.seen = dataset
        return dataset


def test_pipelines_pass_out_of_fold_values_to_the_next_stage(train):
    spy = Spy()
    earlier = [
        StringIndexer(inputCol="kind", outputCol="k"),
        Bucketizer(splits=[-9, 0, 9], inputCol="x", outputCol="b"),
    ]
    later = StringIndexer(inputCol="kind", outputCol="k2")
    model = Pipeline(stages=[*earlier, Pipeline(stages=[MeanEncoder(inputCol="c")]), spy, later]).fit(train)
    assert measure_leakage(spy.seen) < 0.08
    assert measure_leakage(model.transform(train)) < 0.08


def test_the_smallest_pipeline_case(spark):
    df, spy = create_frame(spark, c=list("abcd"), label=[1, 0, 1, 0], f=[0, 0, 1, 1]), Spy()
    stages = [MeanEncoder(inputCol="c", foldCol="f", smoothing=0), spy, StringIndexer(inputCol="c", outputCol="i")]
    Pipeline(stages=stages).fit(df)
    assert collect_means(spy.seen) == [0.5] * 4


@pytest.mark.parametrize(
    "unstable", ["current_timestamp()", "uuid()", "rand()", "java_method('java.util.UUID', 'randomUUID')"]
)
def test_unstable_columns_do_not_decide_folds(train, unstable):
    def read():
        return train.select("c", "label").repartition(3).withColumn("id", F.expr(unstable))

    df = read()
    model = fit(df)
    assert measure_leakage(model.transform(df)) < 0.08 and measure_leakage(model.transform(read())) < 0.08


def test_an_id_that_changes_with_the_clock_is_passed_over(train):
    df = train.selectExpr("c", "label", "x", "id + unix_micros(current_timestamp()) AS id")
    model = fit(df)
    assert measure_leakage(model.transform(df)) < 0.08 and measure_leakage(model.transform(df.where("x > 0"))) < 0.08


@pytest.mark.parametrize("min_skewed_rows", [0, 10**5])
@pytest.mark.parametrize("extra", [None, "weight", "copy"])
def test_repeated_rows_are_spread_over_the_folds(spark, override_thresholds, extra, min_skewed_rows):
    override_thresholds(PERFORMANCE, min_rows_for_duplicate_counting=min_skewed_rows)
    data = generate_titanic_rows().rename(columns={"Sex": "c", "Survived": "label"})
    data = data.assign(**{extra: data["label"] + 1}) if extra else data
    df = create_frame(spark, data)
    model = fit(df, weightCol="weight" if extra == "weight" else None)
    actual = collect_in_order(model.transform(df.repartition(3)))
    assert actual[list(data)].value_counts().to_dict() == data.value_counts().to_dict()
    for _, rows in actual.groupby("c"):
        mean = np.average(rows["label"], weights=rows["weight"] if extra == "weight" else None)
        assert rows["c_mean"].nunique() == 5 and rows["c_mean"].tolist() == approx([mean] * len(rows), abs=0.04)
    assert set(collect_means(model.transform(df.where("c = 'male'")))) <= set(actual["c_mean"])
    with pytest.raises(LeakageError, match="neither their folds nor their labels"):
        model.transform(df.drop("label"))


@pytest.mark.parametrize("revealing", ["label", "label * x", "IF(label = 1, id, 0)", "IF(label = 1, id, NULL)"])
def test_a_column_that_reveals_the_label_does_not_group_folds_by_label(train, revealing):
    df = train.selectExpr("c", "label", f"{revealing} AS reveals")
    assert measure_leakage(fit(df).transform(df)) < 0.08


@pytest.mark.parametrize("dropped", [[], ["id"]])
def test_oversampled_copies_stay_together(train, dropped):
    df = train.union(train.where("x > 0")).union(train.where("x > 0")).drop(*dropped)
    encoded = fit(df).transform(df)
    assert collect_in_order(encoded).groupby("x")["c_mean"].nunique().max() == 1
    assert measure_leakage(encoded) < 0.08


@pytest.mark.parametrize("levels", [2, 1000])
@pytest.mark.parametrize("columns", [["id", "c", "label"], ["c", "label"], ["c", "kind", "label"], ["c", "x", "label"]])
def test_held_out_rows_are_new_even_with_repeats_or_restarted_ids(spark, levels, columns):
    model = fit(create_frame(spark, generate_noise_rows(levels=levels)[columns]))
    assert is_new(model, create_frame(spark, generate_noise_rows(1000, levels, seed=1)[columns]))


def test_rows_with_the_ids_and_inputs_of_training_rows_are_training_rows(spark):
    train, held_out = (
        create_frame(spark, generate_noise_rows(seed=seed).assign(c=lambda d: d["id"] % 10)) for seed in (0, 1)
    )
    assert not is_new(fit(train), held_out)


def test_detection_works_from_a_sample_of_the_rows(spark, train, override_thresholds):
    override_thresholds(DETECTION, signature_row_count=300)
    model = fit(train)
    assert len(model._statistics.identity.fingerprint.keys.sample.hashes) < 400
    assert not is_new(model, train.where("x > 1"))
    assert is_new(model, create_frame(spark, generate_noise_rows(seed=1)))


@pytest.mark.parametrize(
    ("changes", "finding"),
    [
        ({}, "the training rows"),
        ({"c": "reverse(c) || '0'"}, "new rows"),
        ({"id": f"(id + 1) % {ROWS}"}, "training rows whose stored folds no longer hold"),
    ],
)
def test_the_decision_names_the_finding(train, override_thresholds, changes, finding):
    override_thresholds(DETECTION, signature_row_count=300)
    model, df = fit(train), train.select("*").withColumns({name: F.expr(value) for name, value in changes.items()})
    assert measure_leakage(model.transform(df)) < 0.08
    assert model.lastDecision.startswith(finding)


def test_shuffled_expanding_refuses_part_of_its_training_rows(spark, train):
    model = fit(train, method="expanding")
    later = create_frame(spark, generate_noise_rows(seed=1, first_id=ROWS))
    for part in (train.where("id > 100"), train.union(later)):
        with pytest.raises(LeakageError, match="Transform the parts apart"):
            model.transform(part)
    with pytest.raises(LeakageError, match="needs 'label'"):
        model.transform(train.drop("label"))
    assert measure_leakage(model.transform(train.drop("id"))) < 0.08
    assert is_new(model, later)


def test_changed_fold_numbers_are_counted_again(train):
    model = fit(train.withColumn("f", F.expr("id % 3")), foldCol="f")
    other = train.withColumn("f", F.expr("id div 3 % 3"))
    for df in (other, other.where("x > -1"), train):
        assert measure_leakage(model.transform(df)) < 0.08


def test_apply_as_training_checks_that_the_folds_hold(train):
    model = fit(train).setApplyAs("training")
    assert measure_leakage(model.transform(train.where("x > -1").select("c", "label"))) < 0.08
    assert measure_leakage(model.setApplyAs("new").transform(train)) > 0.4


def test_the_same_rows_and_seed_give_the_same_values_in_any_arrangement(train):
    for df in (train, train.drop("id")):
        shuffled = df.orderBy("x").repartition(4).select(*reversed(df.columns))
        frames = [fit(df).transform(df), fit(shuffled).transform(shuffled), fit(df, seed=1).transform(df)]
        first, second, reseeded = (collect_sorted(actual, "x")["c_mean"].tolist() for actual in frames)
        assert first == second != reseeded


def test_stratified_folds_hold_equal_shares_of_each_class(spark):
    df = create_frame(spark, generate_noise_rows(1000, 1).assign(label=lambda d: (d["id"] < 50).astype(int)))
    actual = collect_sorted(fit(df, stratify=True, smoothing=0, stats=["mean", "count"]).transform(df))
    assert actual["c_mean"].tolist() == approx([0.05] * 1000, abs=1e-4)
    assert actual["c_count"].tolist() == approx([800] * 1000, abs=1)
