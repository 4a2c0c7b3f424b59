"""Train an xgboost.spark pipeline on Spark, then predict without Spark: python examples/serve_xgboost.py"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import xgboost

import sparkenc

DATA_DIRECTORY = Path(__file__).parent / "data"


def train(spark, model_directory):
    """Fit the pipeline, and save it together with its booster in XGBoost's own format."""
    from pyspark.ml import Pipeline
    from pyspark.ml.feature import VectorAssembler
    from xgboost.spark import SparkXGBClassifier

    stages = [
        sparkenc.MeanEncoder(inputCols=["customer", "city", "shop"], labelCol="bought"),
        sparkenc.OneHotEncoder(inputCol="channel", vector=True),
        VectorAssembler(
            inputCols=["customer_mean", "city_mean", "shop_mean", "channel_onehot", "price"],
            outputCol="features",
            handleInvalid="keep",
        ),
        SparkXGBClassifier(label_col="bought", n_estimators=20, max_depth=3),
    ]
    model = Pipeline(stages=stages).fit(read_with_spark(spark, "orders.csv"))
    model.save(f"{model_directory}/pipeline")
    model.stages[-1].get_booster().save_model(f"{model_directory}/booster.json")
    return model


def predict(model_directory, orders):
    """Return the probability of a purchase for each row of a pandas DataFrame. This requires no pyspark."""
    encoder = sparkenc.local.load(f"{model_directory}/pipeline")
    booster = xgboost.Booster(model_file=f"{model_directory}/booster.json")
    return booster.inplace_predict(encoder.transform_to_numpy(orders))


def read_with_spark(spark, file_name):
    df = spark.read.csv(str(DATA_DIRECTORY / file_name), header=True)
    numeric_names = [name for name in ("price", "bought") if name in df.columns]
    return df.withColumns({name: df[name].cast("double") for name in numeric_names})


def compare_predictions(spark, model_directory):
    """Return the predictions for new orders from Spark, and those from the saved files alone."""
    model = train(spark, model_directory)
    rows = model.transform(read_with_spark(spark, "new_orders.csv")).collect()
    orders = pd.read_csv(DATA_DIRECTORY / "new_orders.csv", dtype={"shop": str}, keep_default_na=False, na_values="")
    return np.array([row.probability[1] for row in rows]), predict(model_directory, orders)


def main():
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false")
    spark = builder.config("spark.driver.host", "127.0.0.1").getOrCreate()
    with tempfile.TemporaryDirectory() as model_directory:
        on_spark, without_spark = compare_predictions(spark, model_directory)
    print(f"{len(on_spark)} predictions differ by at most {np.abs(on_spark - without_spark).max():.1e}.")


if __name__ == "__main__":
    main()
