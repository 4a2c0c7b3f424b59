"""Which exceptions are the user's to correct, and their messages."""

from __future__ import annotations

import re

from sparkenc.exceptions import SparkencError

_FLAG_BY_PARAMETER = {
    "inputCols": "--columns",
    "labelCol": "--label",
    "orderCol": "--order-col",
    "foldBy": "--fold-by",
    "replace=True": "--replace",
}
_LAZY_DEPENDENCIES = {
    "pyspark": ("pyspark", "This command"),
    "yaml": ("PyYAML", "A job file or --set"),
    "clevercsv": ("clevercsv", "Detecting the CSV delimiter"),
}


def format_user_error(error: Exception) -> str | None:
    """Return the message for `error`, or None if it is a defect of sparkenc and must keep its traceback."""
    if isinstance(error, SparkencError):
        return _append_flag_names(str(error))
    if isinstance(error, ModuleNotFoundError) and error.name in _LAZY_DEPENDENCIES:
        distribution, feature = _LAZY_DEPENDENCIES[error.name]
        return f"{feature} requires {distribution}. Run: pip install {distribution}"
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}." if error.filename else str(error)
    if is_spark_error(error):
        # The last cause in a Java stack trace is the root cause.
        root_cause = re.split(r"\nCaused by: |\n: ", str(error))[-1].strip()
        first_line = root_cause.replace(":\n", ": ").partition("\n")[0]
        message = re.sub(r"^([a-z0-9]+\.)+\w+: ", "", first_line)
        return f"Spark failed: {message}\nAdd --verbose to see Spark's log."
    return None


def is_spark_error(error: Exception) -> bool:
    """Return whether Spark reported `error`. pyspark's errors about the arguments of a call are defects."""
    is_invalid_call = isinstance(error, TypeError | ValueError | LookupError | AttributeError | AssertionError)
    return type(error).__module__.startswith(("pyspark", "py4j")) and not is_invalid_call


def _append_flag_names(message: str) -> str:
    hints = [
        f"{name} is {flag}" for name, flag in _FLAG_BY_PARAMETER.items() if name in message and flag not in message
    ]
    return message + (f" (As a flag, {' and '.join(hints)}.)" if hints else "")
