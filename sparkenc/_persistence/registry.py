"""The classes that can be saved, by the names that saved models record."""

from importlib import import_module
from typing import Any

from sparkenc.exceptions import SavedModelError

_PACKAGE = "sparkenc"
_CLASSES: dict[str, type] = {}


def get_saved_name(cls: type) -> str:
    """Return the public name of a built-in class, which stays when it moves between modules, or the full name."""
    return cls.__name__ if cls.__module__.partition(".")[0] == _PACKAGE else f"{cls.__module__}.{cls.__name__}"


def get_import_path(cls: type) -> str:
    """Return the name by which Spark's pipeline reader imports the class."""
    name = get_saved_name(cls)
    return name if "." in name else f"{_PACKAGE}.{name}"


def register_class(cls: type) -> None:
    _CLASSES[get_saved_name(cls)] = cls


def find_class(saved_name: str) -> Any:
    """Return a registered class. Like Spark's reader, this imports the module of a user's class."""
    module_name = saved_name.rpartition(".")[0]
    if saved_name not in _CLASSES and module_name:
        try:
            import_module(module_name)
        except ModuleNotFoundError as error:
            raise SavedModelError(
                f"Cannot load the model of class {saved_name}: {error}. Make that module importable."
            ) from error
    if saved_name not in _CLASSES:
        raise SavedModelError(f"Cannot load the model: its class {saved_name} is not defined. Define it first.")
    return _CLASSES[saved_name]
