"""Diagnostics keep their structure, and are formatted for each interface."""

import copy
import json
import pickle
import subprocess
import sys

import pytest

from fairfs._utils.diagnostics import Diagnostic, InputError, Parameter, Severity
from fairfs.report.advice import Advice


def make_warning():
    column = "a --drop"
    return Diagnostic(
        "repeated_identifier",
        t"Column {column!r} repeats in {1234:,} rows.",
        t"Pass {Parameter('group', 'id')}.",
        t"Or pass {Parameter('encoding')}.",
        t"Or pass {Parameter('keep', ['x'])}.",
        severity=Severity.CRITICAL,
    )


@pytest.mark.parametrize(
    ("parameter", "keyword", "flags"),
    [
        (Parameter("min_group_size"), "min_group_size", "--min-group-size"),
        (Parameter("header_rows"), 'reading["header_rows"]', "--header-rows"),
        (Parameter("header_rows", 3), 'reading={"header_rows": 3}', "--header-rows 3"),
        (Parameter("separator", ";"), 'reading={"separator": ";"}', "--separator ';'"),
        (Parameter("missing", ["V71"]), 'reading={"missing": ["V71"]}', "--missing V71"),
        (Parameter("missing", ["-x"]), 'reading={"missing": ["-x"]}', "--missing=-x"),
        (Parameter("keep", ["x", "y é"]), 'keep=["x", "y é"]', "--keep x --keep 'y é'"),
        (Parameter("cut", {"age": [25, 60.5]}), 'cut={"age": [25, 60.5]}', "--cut age=25,60.5"),
    ],
)
def test_parameter_is_formatted_as_keyword_or_flags(parameter, keyword, flags):
    assert parameter.format() == keyword
    assert parameter.format(as_flags=True) == flags


def test_diagnostic_is_a_string_in_python_form():
    expected = (
        "Column 'a --drop' repeats in 1,234 rows. Pass `group=\"id\"`. "
        'Or pass `reading["encoding"]`. Or pass `keep=["x"]`.'
    )
    assert make_warning() == expected
    assert json.loads(json.dumps(make_warning())) == expected


def test_advice_omits_followed_hints_except_for_repeatable_parameters():
    advice = Advice({"group": "id", "keep": ["y"], "reading": {}}, as_flags=True)
    assert advice.warning(make_warning()) == (
        "Column 'a --drop' repeats in 1,234 rows. Or pass `--encoding`. Or pass `--keep x`."
    )
    assert "encoding" not in Advice({"reading": {"encoding": "cp1251"}}).warning(make_warning())


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_copies_keep_the_structure(clone):
    warning = clone(make_warning())
    assert warning == make_warning()
    assert vars(warning) == vars(make_warning())
    error = clone(InputError("unknown_sheet", t"Pass {Parameter('sheet')}."))
    assert str(error) == 'Pass `reading["sheet"]`. (Command line: --sheet.)'
    assert (error.diagnostic.code, error.diagnostic.severity) == ("unknown_sheet", Severity.ERROR)
    assert error.diagnostic.format_message(as_flags=True) == "Pass `--sheet`."


def test_on_errors_formats_input_errors():
    with pytest.raises(ValueError, match="Pass `--sheet`"), Advice({}, as_flags=True).on_errors():
        raise InputError("unknown_sheet", t"Pass {Parameter('sheet')}.")


def test_advice_does_not_rewrite_plain_strings():
    assert Advice({"group": "id"}).warning("Pass --group.") == "Pass --group."


def test_import_does_not_load_pandas():
    program = "import sys, fairfs._utils.diagnostics; print('pandas' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"
