"""The encoders that a job configures, and the role that they give each column."""

from __future__ import annotations

import itertools
from collections.abc import Collection
from typing import Any

from pyspark.sql import SparkSession

import sparkenc
from sparkenc._category_text import normalize_text
from sparkenc._derivations import name_date_part
from sparkenc._engine.spark.capabilities import supports_unicode_normalization
from sparkenc._text import suggest_name
from sparkenc.cli.options.job import Job
from sparkenc.exceptions import InvalidParameterError, SparkencError

_ROLE_BY_PARAMETER = {
    "idCols": "id",
    "numericCols": "feature",
    "foldBy": "group",
    "parents": "category",
    "encodings": "category",
    "inputCol": "category",
    "inputCols": "category",
    "crosses": "category",
    "numBins": "binned",
    "weightCol": "number",
    "foldCol": "number",
    "orderCol": "order",
    "dateParts": "date",
    "labelCol": "label",
    "labelCols": "label",
}
"""If a column has two roles, the later one determines its type."""


def build_encoders(job: Job) -> list[Any]:
    """Return the encoders of `job`. Constructing them validates their parameters without a Spark session."""
    if job.encoders and job.encoder:
        raise InvalidParameterError("The job sets both 'encoder' and a list of 'encoders'. Remove one of them.")
    encoders = []
    for number, entry in enumerate(job.encoders or [{"encoder": job.encoder or "auto"}], 1):
        try:
            encoders.append(_build_encoder(entry, job))
        except SparkencError as error:
            if not job.encoders:
                raise
            raise InvalidParameterError(f"Entry {number} of 'encoders': {error}") from None
    for flag, name, value in [("--order-col", "orderCol", job.order_col), ("--fold-by", "foldBy", job.fold_by)]:
        if value and not any(encoder.hasParam(name) for encoder in encoders):
            raise InvalidParameterError(f"{flag} does not apply to {type(encoders[0]).__name__}. Remove it.")
    return encoders


def _build_encoder(entry: dict[str, Any], job: Job) -> Any:
    parameters = entry | job.set
    name = str(parameters.pop("encoder", "auto"))
    if name not in sparkenc.ENCODERS:
        raise InvalidParameterError(f"Unknown encoder {name!r}. {suggest_name(name, sparkenc.ENCODERS)}")
    encoder_class = getattr(sparkenc, sparkenc.ENCODERS[name])
    inherited = _get_job_parameters(job)
    if "inputCol" in parameters or (job.encoders and "crosses" in parameters):
        del inherited["inputCols"]
    if "labelCols" in parameters:
        del inherited["labelCol"]
    inherited = {key: value for key, value in inherited.items() if value and hasattr(encoder_class, key)}
    encoder = encoder_class(**inherited | parameters)
    if name != "auto" and not any(_get_parameter(encoder, key) for key in ("inputCol", "inputCols", "crosses")):
        raise InvalidParameterError(f"The {name} encoder requires the columns to encode. Set --columns or inputCols.")
    return encoder


def set_text_parameters(encoders: list[Any], job: Job, is_delimited: bool, spark: SparkSession) -> None:
    """Set `textNormalization` and `nullValues` where the user has not, so that they are saved with the model."""
    null_values = ["", *job.missing] if is_delimited else job.missing
    for encoder in encoders:
        if is_delimited and not encoder.isSet("textNormalization"):
            encoder.setTextNormalization(["trim", "nfc"] if supports_unicode_normalization(spark) else ["trim"])
        if null_values and not encoder.isSet("nullValues"):
            steps = encoder.getTextNormalization() or []
            encoder.setNullValues([normalize_text(value, steps) for value in null_values])


def get_column_roles(job: Job, encoders: list[Any]) -> dict[str, str]:
    """Return the role, as `select_column_type` takes it, of each column that `job` or `encoders` name."""
    job_parameters = _get_job_parameters(job)
    if encoders:
        del job_parameters["inputCols"]
    roles: dict[str, str] = {}
    for parameter, role in _ROLE_BY_PARAMETER.items():
        roles |= dict.fromkeys(_flatten_names(job_parameters.get(parameter)), role)
        for encoder in encoders:
            if encoder.hasParam(parameter) and encoder.isSet(parameter):
                is_multiclass = role == "label" and _get_parameter(encoder, "targetType") == "multiclass"
                roles |= dict.fromkeys(_list_columns(encoder, parameter), "classes" if is_multiclass else role)
    part_names = _list_part_names(encoders, roles)
    return {name: role for name, role in roles.items() if name not in part_names}


def get_optional_roles(encoders: list[Any]) -> dict[str, list[str]]:
    """Return the roles that a `numBins` or `dateParts` without column names offers each input."""
    roles: dict[str, list[str]] = {}
    for encoder, parameter in itertools.product(encoders, ["numBins", "dateParts"]):
        if isinstance(_get_parameter(encoder, parameter), int | list):
            for name in encoder._list_named_columns():
                roles.setdefault(name, []).append(_ROLE_BY_PARAMETER[parameter])
    return roles


def _list_part_names(encoders: list[Any], column_names: Collection[str]) -> list[str]:
    """Return the names of date parts, by which a cross may refer to inputs that are no columns."""
    names = []
    for parts in filter(None, (encoder.getDateParts() for encoder in encoders)):
        by_column = parts if isinstance(parts, dict) else dict.fromkeys(column_names, parts)
        names += [name_date_part(name, part) for name in by_column for part in by_column[name]]
    return names


def _get_job_parameters(job: Job) -> dict[str, Any]:
    return {"labelCol": job.label, "orderCol": job.order_col, "foldBy": job.fold_by, "inputCols": job.columns}


def _get_parameter(encoder: Any, name: str) -> Any:
    return encoder.getOrDefault(name) if encoder.hasParam(name) else None


def _list_columns(encoder: Any, parameter: str) -> list[str]:
    value = _get_parameter(encoder, parameter)
    if parameter == "parents":
        return _flatten_names(value.values())
    if parameter in ("numBins", "dateParts"):
        return list(value) if isinstance(value, dict) else []
    if parameter == "encodings":
        cross_names = ["_".join(cross) for cross in _get_parameter(encoder, "crosses") or []]
        return [name for name in value if name not in cross_names]
    return _flatten_names(value)


def _flatten_names(value: Any) -> list[str]:
    return [value] if isinstance(value, str) else [name for item in value or [] for name in _flatten_names(item)]
