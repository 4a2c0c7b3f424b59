# Databricks notebook source
# MAGIC %md
# MAGIC # Categorical encoding with sparkenc
# MAGIC Install the wheel first, for instance with `%pip install /Volumes/…/sparkenc-0.2.0-py3-none-any.whl`.

# COMMAND ----------

import os

from pyspark.ml import Pipeline
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.evaluation import BinaryClassificationEvaluator
from pyspark.sql import SparkSession

import sparkenc

spark = SparkSession.builder.getOrCreate()
model_path = os.environ.get("MODEL_PATH", "/Volumes/main/default/models/encoder")

# COMMAND ----------

# MAGIC %md Made-up visits, in which the chance of a purchase depends on the shop. Put your own table here.

# COMMAND ----------

visits = spark.range(6000).selectExpr(
    "id",
    "concat('shop', id % 300) AS shop",
    "IF(id % 7 = 0, 'phone', 'desktop') AS device",
    "double(pmod(hash(id), 300) < id % 300) AS bought",
)
train, held_out = visits.where("id < 4500"), visits.where("id >= 4500")

# COMMAND ----------

encoder = sparkenc.CategoricalEncoder(labelCol="bought", modelType="linear", featuresCol="features")
model = Pipeline(stages=[encoder, LogisticRegression(labelCol="bought", maxIter=5)]).fit(train)
model.stages[0].explain()

# COMMAND ----------

# MAGIC %md Training rows are encoded out of fold, so the two scores are close.

# COMMAND ----------

evaluator = BinaryClassificationEvaluator(labelCol="bought")
scores = [evaluator.evaluate(model.transform(rows)) for rows in (train, held_out)]
print(f"AUC on training rows {scores[0]:.3f}, on held-out rows {scores[1]:.3f}")

# COMMAND ----------

# MAGIC %md A saved encoder also scores without Spark.

# COMMAND ----------

model.stages[0].write().overwrite().save(model_path)
scored = sparkenc.local.load(model_path).transform_row({"shop": "shop299", "device": "phone"})
print(scored)
