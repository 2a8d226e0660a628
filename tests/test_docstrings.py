"""The docstrings of the package's top-level names match their signatures."""

import inspect
from operator import attrgetter

import pytest
from numpydoc.docscrape import NumpyDocString

import fairfs

TOP_LEVEL_NAMES = [name for name in fairfs.__all__ if callable(getattr(fairfs, name))]
METHOD_NAMES = [
    f"{name}.{method}"
    for name in TOP_LEVEL_NAMES
    for method in ("fit", "fit_transform", "transform", "predict", "predict_proba")
    if hasattr(getattr(fairfs, name), method)
]


def parse_docstring(name):
    return NumpyDocString(inspect.getdoc(attrgetter(name)(fairfs)))


@pytest.mark.parametrize(
    "name", [name for name in TOP_LEVEL_NAMES + METHOD_NAMES if name != "LimitNotMetError"]
)
def test_docstring_documents_each_parameter_once(name):
    documented_names = [
        parameter_name.lstrip("*")
        for entry in parse_docstring(name)["Parameters"]
        for parameter_name in entry.name.split(", ")
    ]
    expected_names = inspect.signature(attrgetter(name)(fairfs)).parameters.keys() - {"self"}
    assert sorted(documented_names) == sorted(expected_names)


@pytest.mark.parametrize("name", TOP_LEVEL_NAMES)
def test_docstring_has_example(name):
    assert any(line.startswith(">>>") for line in parse_docstring(name)["Examples"])
