"""Declaring a Spark ML parameter once: its validator, default, documentation and constructor keyword."""

from __future__ import annotations

import inspect
import re
import textwrap
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

from pyspark.ml.param import Param, Params

from sparkenc._ml.validators import ParamValidator
from sparkenc._text import suggest_name
from sparkenc.exceptions import InvalidParameterError, InvalidTypeError

if TYPE_CHECKING:
    from typing_extensions import Self, dataclass_transform
else:

    def dataclass_transform(**_):  # Only editors and type checkers need the real decorator.
        return lambda cls: cls


T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
T_contra = TypeVar("T_contra", contravariant=True)
Holder = TypeVar("Holder")

_SECTION_AFTER_PARAMETERS = re.compile(r"^(Attributes|See Also|Notes|Examples)\n-+$|\Z", re.MULTILINE)


class Getter(Protocol[T_co]):
    def __get__(self, instance: Any, owner: Any) -> Callable[[], T_co]: ...


class Setter(Protocol[T_contra]):
    def __get__(self, instance: Holder, owner: Any) -> Callable[[T_contra | None], Holder]: ...


class ValidatedParam(Param, Generic[T]):
    """A Spark ML `Param` that takes its name from its class attribute, and is a keyword of the constructor.

    Parameters
    ----------
    default : object
        The value when the parameter is not set.
    validator : ParamValidator
        The accepted values.
    doc : str
        The meaning, for `explainParams` and the class's docstring.
    """

    def __init__(self, default: Any, validator: ParamValidator, doc: str) -> None:
        super().__init__(Params._dummy(), "", " ".join(doc.split()), self._convert_value)
        self.default, self.validator = default, validator
        self._accessors: list[Callable[..., Any]] = []

    def create_accessors(self) -> tuple[Getter[T], Setter[T]]:
        """Return the getter and the setter, for a class body to assign to `getName` and `setName`."""

        def get_value(holder: Params) -> Any:
            return holder.getOrDefault(self.name)

        def set_value(holder: ValidatedParams, value: Any) -> Any:
            return holder.setParams(**{self.name: value})

        self._accessors = [get_value, set_value]
        return get_value, set_value

    def format_documentation(self) -> str:
        """Return the entry for the Parameters section of a NumPy-style docstring."""
        default = "optional" if self.default is None else f"default {self.default!r}"
        meaning = textwrap.indent(textwrap.fill(self.doc, width=100), "    ")
        return f"{self.name} : {self.validator.description}, {default}\n{meaning}"

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name
        value_entry = self.format_documentation().replace(name, "value", 1)
        docs = {
            "get": f"Return the value of `{name}`, or its default.",
            "set": f"Set `{name}` and return this object.\n\nParameters\n----------\n{value_entry}\n",
        }
        for accessor, (verb, doc) in zip(self._accessors, docs.items(), strict=False):
            accessor.__name__, accessor.__doc__ = verb + name[0].upper() + name[1:], doc
            accessor.__qualname__ = f"{owner.__name__}.{accessor.__name__}"

    def _convert_value(self, value: Any) -> Any:
        try:
            if self.validator.accepts(value):
                return self.validator.convert(value)
        except InvalidParameterError:
            raise
        except (TypeError, ValueError):
            pass
        raise InvalidParameterError(f"{self.name}={value!r} is not valid. Give {self.validator.description}.")

    if TYPE_CHECKING:
        # The constructor takes a T, and the attribute is the Param.
        def __get__(self, holder: Any, owner: Any) -> Param[T]: ...
        def __set__(self, holder: Any, value: T) -> None: ...


@dataclass_transform(kw_only_default=True, eq_default=False)
class ValidatedParams(Params):
    """Params whose constructor takes each `ValidatedParam` as a keyword."""

    def __init__(self, **values: Any) -> None:
        super().__init__()
        self._setDefault(**{param.name: param.default for param in list_declared_params(type(self))})
        self.setParams(**values)

    def __init_subclass__(cls, **keywords: Any) -> None:
        """Show the parameters in the constructor's signature and in the docstring."""
        super().__init_subclass__(**keywords)
        params = list_declared_params(cls)
        if "__init__" not in vars(cls):
            cls.__init__ = _create_constructor(cls, params)  # type: ignore[method-assign]
        if cls.__doc__ and params:
            section = "\n".join(["Parameters", "-" * 10, *(param.format_documentation() for param in params), "", ""])
            doc = inspect.cleandoc(cls.__doc__) + "\n\n"
            cls.__doc__ = _SECTION_AFTER_PARAMETERS.sub(lambda match: section + match[0], doc, count=1)

    def setParams(self, **values: Any) -> Self:
        """Set several parameters, and return this object.

        Parameters
        ----------
        **values
            The values by parameter name. None restores the default.
        """
        for name, value in values.items():
            if not isinstance(getattr(self, name, None), Param):
                suggestion = suggest_name(name, (param.name for param in self.params))
                raise InvalidTypeError(f"{type(self).__name__} has no parameter {name!r}. {suggestion}")
            if value is None:
                self.clear(self.getParam(name))
            else:
                self._set(**{name: value})
        return self

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self._get_set_values().items())
        return f"{type(self).__name__}({arguments})"

    def _get_set_values(self) -> dict[str, Any]:
        values = {param.name: value for param, value in self._paramMap.items() if value is not None}
        return {param.name: values[param.name] for param in list_declared_params(type(self)) if param.name in values}

    def _validate_params(self) -> None:
        """Raise an error if parameters contradict each other."""

    def _require_exclusive(self, first: str, second: str, remedy: str = "Set only one of them.") -> None:
        values = self.getOrDefault(first), self.getOrDefault(second)
        if all(values):
            raise InvalidParameterError(f"{first}={values[0]!r} cannot go with {second}={values[1]!r}. {remedy}")


def list_declared_params(cls: type) -> list[ValidatedParam[Any]]:
    """Return the parameters of a class, those of its base classes first."""
    attributes = {name: value for base in reversed(cls.__mro__) for name, value in vars(base).items()}
    return [value for value in attributes.values() if isinstance(value, ValidatedParam)]


def _create_constructor(cls: Any, params: list[ValidatedParam[Any]]) -> Any:
    def __init__(self: Any, **values: Any) -> None:
        super(cls, self).__init__(**values)

    keywords = [inspect.Parameter(each.name, inspect.Parameter.KEYWORD_ONLY, default=each.default) for each in params]
    constructor: Any = __init__
    constructor.__signature__ = inspect.Signature(
        [inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY), *keywords]
    )
    constructor.__qualname__ = f"{cls.__name__}.__init__"
    return constructor
