"""Signatures and docstrings, as `help()` and editors show them."""

import importlib
import inspect
import re
import types

import pytest

import sparkenc
from sparkenc._ml.params import list_declared_params

PUBLIC_MODULES = ["sparkenc", "sparkenc.extension", "sparkenc.local", "sparkenc.mlflow"]
ENCODER_CLASSES = [getattr(sparkenc, name) for name in sparkenc.ENCODERS.values()]


def list_public_callables(module_name):
    """Yield the name and object of each exported class and function, and of each method that sparkenc defines."""
    module = importlib.import_module(module_name)
    for name in module.__all__:
        if name == "FittedStatistics":  # An encoder only passes it on. Its constructor and methods are internal.
            continue
        exported = getattr(module, name)
        if inspect.isclass(exported) or inspect.isfunction(exported):
            yield name, exported
        for method_name, method in inspect.getmembers(exported, inspect.isroutine) if inspect.isclass(exported) else []:
            if not method_name.startswith("_") and (getattr(method, "__module__", "") or "").startswith("sparkenc"):
                is_unbound = inspect.isfunction(inspect.getattr_static(exported, method_name))
                yield f"{name}.{method_name}", types.MethodType(method, exported) if is_unbound else method


def list_parameter_names(public_callable):
    if inspect.isclass(public_callable) and (params := list_declared_params(public_callable)):
        return {param.name for param in params}  # The constructor of a base class takes them as **values.
    return set(inspect.signature(public_callable).parameters)


def parse_documented_parameters(docstring):
    section = re.search(r"^Parameters\n-+\n(.*?)(?=^\S[^\n]*\n-{3,}|\Z)", docstring, re.MULTILINE | re.DOTALL)
    headings = re.findall(r"^([\w*][\w*, ]*?)(?: :.*)?\n {4}\S", section[1], re.MULTILINE) if section else []
    return {name.strip("* ") for heading in headings for name in heading.split(",")}


@pytest.mark.parametrize("module_name", PUBLIC_MODULES)
def test_public_callables_document_exactly_their_parameters(module_name):
    faults = {}
    for name, public_callable in list_public_callables(module_name):
        docstring = inspect.cleandoc(public_callable.__doc__ or "")
        expected = list_parameter_names(public_callable)
        if not docstring:
            faults[name] = "no docstring"
        elif difference := expected ^ parse_documented_parameters(docstring):
            faults[name] = sorted(difference)
    assert faults == {}


@pytest.mark.parametrize("encoder_class", ENCODER_CLASSES)
def test_signature_lists_each_param_as_keyword_with_default(encoder_class):
    encoder, parameters = encoder_class(), inspect.signature(encoder_class).parameters
    expected = {param.name: encoder.getOrDefault(param) for param in encoder.params}
    assert {name: parameter.default for name, parameter in parameters.items()} == expected
    assert {parameter.kind for parameter in parameters.values()} == {inspect.Parameter.KEYWORD_ONLY}


@pytest.mark.parametrize("encoder_class", ENCODER_CLASSES)
def test_each_param_has_getter_and_setter(encoder_class):
    names = [param.name[0].upper() + param.name[1:] for param in encoder_class().params]
    assert {f"{prefix}{name}" for name in names for prefix in ("get", "set")} <= set(dir(encoder_class))


@pytest.mark.parametrize("module_name", [*PUBLIC_MODULES, "sparkenc.exceptions"])
def test_api_reference_lists_every_public_name(module_name, pytestconfig):
    documented = re.findall(r"^::: (\S+)", (pytestconfig.rootpath / "docs" / "api.md").read_text(), re.MULTILINE)
    if module_name not in documented:
        names = [name for name in importlib.import_module(module_name).__all__ if not name.startswith("_")]
        assert {f"{module_name}.{name}" for name in names} <= set(documented)
