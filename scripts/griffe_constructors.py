"""A Griffe extension for the API reference, which mkdocs.yml loads."""

import inspect

import griffe
from pyspark.ml.param import Param


class GeneratedConstructors(griffe.Extension):
    """Griffe takes a generated constructor for an import that it cannot resolve. This gives it the real signature."""

    def on_class_members(self, *, node, cls, **_):
        for name, value in vars(node.obj).items():
            if isinstance(value, Param):  # The Parameters section already describes it.
                cls.members.pop(name, None)
        generated_names = [name for name in ("__init__", "__new__") if name in cls.members and cls[name].is_alias]
        if not generated_names:
            return
        for name in generated_names:
            cls.del_member(name)
        parameters = [
            griffe.Parameter("self"),
            *map(_convert_parameter, inspect.signature(node.obj).parameters.values()),
        ]
        cls.set_member("__init__", griffe.Function("__init__", parameters=griffe.Parameters(*parameters)))


def _convert_parameter(parameter):
    default = None if parameter.default is parameter.empty else repr(parameter.default)
    return griffe.Parameter(parameter.name, kind=griffe.ParameterKind(parameter.kind.description), default=default)
