"""Imports of the libraries that are installed through extras."""

from importlib import import_module
from types import ModuleType

from sparkenc.exceptions import MissingDependencyError


def import_optional(module_name: str, extra: str) -> ModuleType:
    """Return the module, or raise an error with the command that installs it."""
    try:
        return import_module(module_name)
    except ModuleNotFoundError as error:
        package = module_name.partition(".")[0]
        if (error.name or "").partition(".")[0] != package:
            raise
        raise MissingDependencyError(
            f"This feature requires {package}. Run `pip install {package}`, or "
            f'`pip install ".[{extra}]"` in the sparkenc checkout.'
        ) from None
