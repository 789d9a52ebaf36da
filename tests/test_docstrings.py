"""Every public class and function documents its parameters, and has an example that runs."""

import doctest
import inspect
import re

import pytest

import graphken as gk

PUBLIC = {name: getattr(gk, name) for name in gk.__all__} | {
    f"nn.{name}": getattr(gk.nn, name) for name in gk.nn.__all__
}
MADE_BY_US = {"Graph", "GraphSet", "InputError", "Method", "Result", "Summary"}  # Users do not call these constructors.


def our_methods(value):
    """The public methods and properties of a class that are not inherited from another library."""
    classes = [own for own in inspect.getmro(value) if own.__module__.startswith("graphken")]
    names = {name for own in classes for name in vars(own) if not name.startswith("_")}
    members = {name: getattr(value, name) for name in sorted(names)}
    return {
        name: member for name, member in members.items() if inspect.isroutine(member) or isinstance(member, property)
    }


def examples_in(docstring, name):
    return doctest.DocTestParser().get_doctest(docstring or "", {}, name, None, 0)


@pytest.mark.parametrize("name", PUBLIC)
def test_parameters_are_documented(name):
    value = PUBLIC[name]
    assert examples_in(value.__doc__, name).examples
    if name not in MADE_BY_US:
        words = set(re.findall(r"\w+", inspect.getdoc(value)))
        assert set(inspect.signature(value).parameters) <= words
    if inspect.isclass(value):
        assert not [member for member, method in our_methods(value).items() if not inspect.getdoc(method)]


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLIC)
def test_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    value = PUBLIC[name]
    members = our_methods(value).values() if inspect.isclass(value) else []
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for documented in (value, *members):
        assert not runner.run(examples_in(documented.__doc__, name)).failed
