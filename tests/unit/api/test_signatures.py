"""The public functions' signatures agree with the settings, the flags and their own docs."""

import inspect
import subprocess
import sys
import typing
import warnings

import pandas as pd
import pytest
from support.aligning import adjust, pool_of, said

import pairflow
from pairflow import InputError
from pairflow.cli.parser import parsers
from pairflow.settings.arguments import FUNCTIONS, OWN_SETTINGS, choices_of
from pairflow.settings.options import Weighting
from pairflow.settings.reading import Reading

ROWS, PEOPLE = pool_of("xxyxxy" * 4), {"group": {"x": 0.5, "y": 0.5}}
SCORES = pd.Series({f"i{number}": (number + 1) / 10 for number in range(8)})
ONLY_FOR_TRAINING = {"trim", "basis"}
# The flags that a function does not offer. A function that returns one table writes no file.
NOT_OFFERED = {
    "adjust": {"out", "item_weight", "labels_per_item"},
    "audit": set(),
    "estimate": {"out", *ONLY_FOR_TRAINING},
    "prevalence": ONLY_FOR_TRAINING,
    "rank": {"text", *ONLY_FOR_TRAINING},
    "recalibrate": {"out", *ONLY_FOR_TRAINING},
    "score": ONLY_FOR_TRAINING,
}
each_function = pytest.mark.parametrize("name", FUNCTIONS)


def parameters_of(name):
    return inspect.signature(getattr(pairflow, name)).parameters


def flags_of(name):
    actions = {action.dest: action for action in parsers([name])[name]._actions}
    return {"annotations": actions.pop("files")} | {k: v for k, v in actions.items() if k != "help"}


def arguments_of(name):
    return [ROWS, PEOPLE, *[SCORES] * (name in ("score", "recalibrate", "prevalence"))]


def options_of(name):
    return {"system": "group"} if name == "rank" else {}


def test_every_public_function_is_covered():
    # `results` has no command, and its tests are in test_results.py.
    assert [name for name in dir(pairflow) if name.islower()] == sorted([*FUNCTIONS, "results"])


@each_function
def test_the_parameters_are_the_commands_flags(name):
    assert set(parameters_of(name)) == flags_of(name).keys() - NOT_OFFERED[name]


@each_function
def test_the_defaults_are_those_of_the_settings_and_the_flags(name):
    fields = Reading.model_fields | Weighting.model_fields
    fields |= OWN_SETTINGS[name].model_fields if name in OWN_SETTINGS else {}
    for key, parameter in parameters_of(name).items():
        flag = flags_of(name)[key]
        if parameter.default is parameter.empty:
            assert flag.required, key
        else:
            real = fields[key].default if key in fields else flag.default
            assert parameter.default == real or not (parameter.default or real), key


@each_function
def test_each_parameter_has_a_type_its_choices_and_its_flags_text(name):
    function = getattr(pairflow, name)
    hints, doc = typing.get_type_hints(function), " ".join(function.__doc__.split())
    for key in parameters_of(name):
        flag = flags_of(name)[key]
        text = (flag.help % ()).partition(" Default:")[0].removesuffix(" Repeatable.")
        assert f" {key} {text}" in doc
        parts = (hints[key], *typing.get_args(hints[key]))
        literals = [typing.get_args(p) for p in parts if typing.get_origin(p) is typing.Literal]
        assert literals == ([tuple(flag.choices)] if flag.choices else []), key


@each_function
def test_an_unknown_keyword_is_refused_with_the_nearest(name):
    with pytest.raises(InputError, match=f"pairflow.{name} .*'lable'. Did you mean 'label'"):
        getattr(pairflow, name)(*arguments_of(name), lable="label")


@each_function
def test_a_warning_points_at_the_callers_line_and_names_no_flag(name):
    rows, *others = arguments_of(name)
    with warnings.catch_warnings(record=True, action="always") as caught:
        line = inspect.currentframe().f_lineno + 1
        getattr(pairflow, name)(pd.concat([rows, rows[:1]]), *others, **options_of(name))
    ours = [found for found in caught if found.category is UserWarning]
    assert {(found.filename, found.lineno) for found in ours} == {(__file__, line)}
    texts = [str(found.message) for found in ours]
    assert any('`duplicates="first"`' in text for text in texts)
    assert not any("--" in text for text in texts)


def test_a_flag_with_no_effect_is_taken_and_remarked_on():
    table = adjust(ROWS, PEOPLE, labels_per_item=1)
    pd.testing.assert_frame_equal(table, adjust(ROWS, PEOPLE))
    assert "`labels_per_item=` has no effect in `pairflow.adjust`" in said(table)


def test_a_wrong_method_is_named_as_the_caller_named_it():
    with pytest.raises(InputError, match="`method=`.*Did you mean 'weight'") as caught:
        adjust(ROWS, PEOPLE, method="weigh")
    assert all(choice in str(caught.value) for choice in choices_of("method"))


def test_an_error_keeps_its_draft_and_its_advice_can_be_pasted():
    rows = pool_of("xxyxxyzzz")
    with pytest.raises(InputError, match='`recode=`.*`unmatched="drop"`') as caught:
        adjust(rows, PEOPLE)
    assert "z" in caught.value.draft["source_level"].tolist()
    assert "z" not in adjust(rows, PEOPLE, unmatched="drop")["group"].tolist()


def test_adjust_imports_neither_datasets_nor_what_draws():
    code = "import sys, pairflow; pairflow.adjust; print({'datasets', 'seaborn'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
