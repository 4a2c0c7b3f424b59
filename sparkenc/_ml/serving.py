"""The methods that take a fitted model out of Spark, or monitor it."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd
from pyspark.ml import PipelineModel
from pyspark.sql import DataFrame, SparkSession

from sparkenc._engine.spark.capabilities import require_dataframe
from sparkenc._export.query import create_query
from sparkenc._export.tables import DEFAULT_PREFIX, plan_lookup_tables
from sparkenc._ml.drift import count_drift_bins
from sparkenc._ml.fitted_encoder import list_fitted_encoders
from sparkenc._reporting.pages import ReportPath, validate_report_path
from sparkenc.exceptions import InvalidTypeError
from sparkenc.local.drift_table import create_drift_table
from sparkenc.local.model import LocalModel, Passthrough
from sparkenc.local.pipelines import SparkStage, convert_stages
from sparkenc.local.steps import Step, create_steps


class ServingMixin:
    """Every route gives the values that `transform` gives new rows."""

    def toLocal(self, passthrough: Passthrough = "all") -> LocalModel:
        """Return this model for scoring without Spark. All its categories are collected to the driver.

        Parameters
        ----------
        passthrough : {"all", "unused", "none"}, default "all"
            The input columns that the local model returns before the outputs: all, those that it does not read,
            or none.

        Returns
        -------
        sparkenc.local.LocalModel
            The model that `sparkenc.local.load` would return after `save`.
        """
        return convert_to_local(self, passthrough)

    def lookupTables(self, prefix: str = DEFAULT_PREFIX) -> dict[str, DataFrame]:
        """Return the tables that the query of `toSQL` joins, with typed keys and the outputs of new rows.

        Parameters
        ----------
        prefix : str, default "sparkenc_"
            The start of each table's name, optionally with a schema, as in "features.churn_".

        Returns
        -------
        dict of str to pyspark.sql.DataFrame
            One table per column or cross, and per parent in a hierarchy. A hashed column has none.
        """
        encoders, spark = list_fitted_encoders(self), SparkSession.active()
        tables = plan_lookup_tables([encoder.description for encoder in encoders], prefix)
        return {table.name: encoders[table.encoder_index].create_lookup_table(spark, table) for table in tables}

    def toSQL(
        self, table: str, dialect: str = "spark", prefix: str = DEFAULT_PREFIX, columns: Mapping[str, str] | None = None
    ) -> str:
        """Return the query that adds this model's outputs to `table`, by joining the `lookupTables`.

        Parameters
        ----------
        table : str
            The name of a table or view, written as in the dialect.
        dialect : str, default "spark"
            "spark", "databricks", "duckdb" or "postgres". For models that only require joins also "athena",
            "bigquery", "mysql", "presto", "snowflake", "sqlite", "trino" or "tsql".
        prefix : str, default "sparkenc_"
            The prefix that was given to `lookupTables`.
        columns : dict of str to str, optional
            The column of `table` for each input that has another name there.

        Returns
        -------
        str
            One SELECT statement.

        Raises
        ------
        sparkenc.exceptions.UnsupportedPlatformError
            If the dialect cannot express a part of the model.
        """
        encoders = [encoder.collect_unseen_values(SparkSession.active()) for encoder in list_fitted_encoders(self)]
        return create_query(encoders, table, dialect, prefix, columns)

    def drift(self, dataset: DataFrame, report: ReportPath | None = None) -> pd.DataFrame:
        """Compare the categories of `dataset` with those of the training data, in one query that reads it once.

        Parameters
        ----------
        dataset : pyspark.sql.DataFrame
            Rows with the model's input columns.
        report : str or os.PathLike, optional
            A local HTML file to write, with plots of each column.

        Returns
        -------
        pandas.DataFrame
            One row per input, with `column`, `unseen_share`, `null_share`, `training_null_share`, `psi` and
            `top_unseen`.
        """
        require_dataframe(dataset, "drift")
        report_path = None if report is None else validate_report_path(report)
        return create_drift_table(count_drift_bins(dataset, list_fitted_encoders(self)), report_path)


def convert_to_local(model: Any, passthrough: Passthrough) -> LocalModel:
    """Return a fitted sparkenc model or `PipelineModel` as a local model."""
    if not isinstance(model, ServingMixin | PipelineModel):
        raise InvalidTypeError(f"Expected a fitted sparkenc model or PipelineModel, got {type(model).__name__}.")
    steps, predictor = convert_stages(list(_list_stages(model)))
    return LocalModel(steps, predictor, passthrough)


def _list_stages(model: Any) -> Iterator[Step | SparkStage]:
    if isinstance(model, ServingMixin):
        yield from create_steps(
            [encoder.collect_data(SparkSession.active()) for encoder in list_fitted_encoders(model)]
        )
    elif isinstance(model, PipelineModel):
        for stage in model.stages:
            yield from _list_stages(stage)
    else:
        yield SparkStage(type(model).__name__, {param.name: value for param, value in model.extractParamMap().items()})
