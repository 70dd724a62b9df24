"""The ways of restricting a net. Each file here has a subclass of Method, and an instance of it named METHOD."""

import functools
import importlib
import pkgutil
from typing import Any

from testbed.base.errors import UserError, quoted, suggestion
from testbed.experiment.method import Method


@functools.cache
def all_methods() -> dict[str, Method[Any]]:
    modules = [importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)]
    return {module.METHOD.name: module.METHOD for module in modules}


def method_named(name: str) -> Method[Any]:
    if name not in all_methods():
        raise UserError(f"{quoted(name)} is not a method. {suggestion(name, all_methods())}")
    return all_methods()[name]
