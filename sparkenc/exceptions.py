"""The errors that sparkenc raises for input that a user can correct. Any other exception is a defect."""


class SparkencError(Exception):
    """Base class of the errors that name a cause and a remedy."""


class InvalidParameterError(SparkencError, ValueError):
    """A parameter or option has an invalid value, or contradicts another one."""


class InvalidDataError(SparkencError, ValueError):
    """A column is missing, holds an invalid value or exceeds a limit."""


class InvalidTypeError(SparkencError, TypeError):
    """A column or argument has an unsupported type, or a keyword is unknown."""


class LeakageError(InvalidDataError):
    """The DataFrame holds training rows that cannot be encoded without their own labels."""


class SavedModelError(SparkencError, ValueError):
    """A saved model is incomplete or has a newer format."""


class UnsupportedPlatformError(SparkencError, ValueError):
    """The Spark session or SQL dialect lacks a capability that the operation requires."""


class MissingDependencyError(SparkencError, ImportError):
    """An optional library is not installed."""
