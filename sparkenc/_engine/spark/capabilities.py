"""What a Spark session supports. Databricks backports features, so each is probed and never inferred from a version."""

import functools
import re
import weakref
from collections.abc import Callable

import pyarrow as pa
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from sparkenc.exceptions import InvalidTypeError

ICU_NORMALIZER = "com.ibm.icu.text.Normalizer"
_DEFAULT_SHUFFLE_PARTITIONS = 200


def is_connect(instance: object) -> bool:
    """Return whether a session or DataFrame belongs to Spark Connect."""
    return ".connect." in type(instance).__module__


def require_dataframe(dataset: object, method_name: str) -> None:
    # Asked of the class: the Connect DataFrame of 3.5 is no subclass, and its instances claim any attribute.
    if hasattr(type(dataset), "selectExpr"):
        return
    module = type(dataset).__module__
    conversion = "dataset.to_spark()" if module.startswith("pyspark.pandas") else "spark.createDataFrame(dataset)"
    raise InvalidTypeError(
        f"{method_name} takes a Spark DataFrame, not a {module}.{type(dataset).__name__}. Convert it with {conversion}."
    )


def read_setting(spark: SparkSession, key: str, default: str) -> str:
    """Return a Spark setting, or `default` if it is unset or the server, like serverless compute, refuses to tell."""
    try:
        return spark.conf.get(key, None) or default
    except PySparkException:
        return default


def read_byte_setting(spark: SparkSession, key: str, default: str, default_unit: str) -> int:
    """Return a size setting such as "1g" in bytes."""
    match = re.fullmatch(r"(\d+)([bkmgtp]?)b?", read_setting(spark, key, default).strip().lower())
    number, unit = match.groups() if match else ("0", "")
    return int(number) * 1024 ** "bkmgtp".index(unit or default_unit)


def get_shuffle_partition_count(spark: SparkSession) -> int:
    setting = read_setting(spark, "spark.sql.shuffle.partitions", "auto")  # Databricks allows "auto".
    return int(setting) if setting.isdigit() else _DEFAULT_SHUFFLE_PARTITIONS


def get_time_zone(spark: SparkSession) -> str:
    return spark.sql("SELECT current_timezone()").collect()[0][0]


def cache_per_session(probe: Callable[[SparkSession], bool]) -> Callable[[SparkSession], bool]:
    results: weakref.WeakKeyDictionary[SparkSession, bool] = weakref.WeakKeyDictionary()

    @functools.wraps(probe)
    def get_result(spark: SparkSession) -> bool:
        if spark not in results:
            results[spark] = probe(spark)
        return results[spark]

    return get_result


@cache_per_session
def supports_arrow_tables(spark: SparkSession) -> bool:
    """Return whether `createDataFrame` takes a pyarrow.Table."""
    try:
        return spark.createDataFrame(pa.table({"probe": [0]})).columns == ["probe"]
    except (TypeError, ValueError):
        return False


@cache_per_session
def supports_unicode_normalization(spark: SparkSession) -> bool:
    """Return whether SQL can call the ICU library, which Spark bundles from 4.0."""
    try:
        return bool(spark.range(0).selectExpr(f"reflect('{ICU_NORMALIZER}', 'compose', '', false)").columns)
    except PySparkException:
        return False
