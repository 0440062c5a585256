"""Every name in the API reference documents its parameters and results, and has an example.

The examples in `streamsim` are collected as doctests. Those of the connectors run here.
"""

import asyncio
import doctest
import inspect
import pkgutil
import re

import pytest

from tests.support.kafka import batch
from tests.support.shared_data import ROOT


def public_names():
    pages = "".join(page.read_text() for page in sorted(ROOT.glob("docs/reference/api/*.rst")))
    for kind, name in re.findall(r"^\.\. auto(\w+):: (\S+)", pages, re.MULTILINE):
        if kind != "module":
            yield name
            continue
        module = pkgutil.resolve_name(name)
        yield from (f"{name}.{member}" for member, _ in inspect.getmembers(module, callable))


NAMES = [name for name in public_names() if "._" not in name]
CONNECTORS = [name for name in NAMES if name.startswith("streamsim_connectors")]
NEED_A_BROKER = ("serve", "add_rules", "read_events", "open_consumer")


def sections(thing):
    text = inspect.cleandoc(thing.__doc__ or "") + "\n"
    return dict(re.findall(r"^(\w+):\n((?:    .*\n|\n)+)", text, re.MULTILINE))


def entries(thing, heading):
    return set(re.findall(r"^    \**(\w+):", sections(thing).get(heading, ""), re.MULTILINE))


def parameters(thing):
    if inspect.isclass(thing) and (issubclass(thing, Exception) or "_is_protocol" in vars(thing)):
        return set(inspect.get_annotations(thing))
    return set(inspect.signature(thing).parameters)


@pytest.mark.parametrize("name", NAMES)
def test_a_public_name_is_documented(name):
    thing = pkgutil.resolve_name(name)
    found = sections(thing)
    if "Args" in found:
        assert entries(thing, "Args") == parameters(thing)
    else:  # a record, whose bases describe their own fields
        owners = getattr(thing, "__mro__", ())
        assert parameters(thing) <= {key for one in owners for key in entries(one, "Attributes")}
    assert ">>>" in found.get("Example", "")
    if not inspect.isclass(thing) and inspect.signature(thing).return_annotation is not None:
        assert found.keys() & {"Returns", "Yields"}


@pytest.mark.parametrize("name", NAMES)
def test_the_methods_of_a_public_class_are_documented(name):
    thing = pkgutil.resolve_name(name)
    members = [key for key in vars(thing) if not key.startswith("_")]
    kinds = (property, classmethod, staticmethod, type(sections))
    methods = [key for key in members if isinstance(vars(thing)[key], kinds)]
    assert [key for key in methods if not inspect.getdoc(getattr(thing, key))] == []


def run_example(name, **given):
    thing = pkgutil.resolve_name(name)
    names = vars(inspect.getmodule(thing)) | given
    example = doctest.DocTestParser().get_doctest(thing.__doc__, names, name, None, None)
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE)
    failed, attempted = runner.run(example)
    assert attempted
    assert not failed


@pytest.mark.parametrize("name", [name for name in CONNECTORS if not name.endswith(NEED_A_BROKER)])
def test_a_connectors_example(name):
    run_example(name)


def test_the_examples_that_need_a_broker(group):
    asyncio.run(group.create())
    asyncio.run(group.produce([batch([3, 3, 1, 0, 1, 3, 3, 3])]))
    for name in CONNECTORS:
        if name.endswith(NEED_A_BROKER):
            run_example(name, settings=group.settings)
