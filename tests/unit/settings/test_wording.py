"""Messages name flags. In Python they must name parameters, and in a study its keys."""

import ast
import inspect
import re

import pandas as pd
import pytest
import yaml
from support.aligning import adjust, pool_of, save
from support.project import ROOT

import pairflow
from pairflow import InputError
from pairflow.inputs.populations.counts import flag
from pairflow.settings.arguments import FUNCTIONS, choices_of
from pairflow.settings.options import Grouping, Weighting
from pairflow.settings.source import Source
from pairflow.settings.study import Dataset, Population, Study
from pairflow.settings.wording import for_python, for_study

PACKAGE = ROOT / "src/pairflow"
# Their messages are about Snakemake, Slurm, git or pip, or are printed only by the command line.
OF_OTHER_PROGRAMS = (
    *("commands/predict.py", "inputs/predictions/for_study.py"),
    *("cli/", "control/", "operating/", "cluster/", "planning/", "models/neural/"),
    *("base/version.py", "settings/site.py", "settings/wording.py", "stages/runner.py"),
)
# No study has these.
OF_COMMANDS_ALONE = {"--out", "--keep-column", "--predictions", "--score"}
OF_COMMANDS_ALONE |= {"--system", "--pair", "--tie", "--threshold"}
ANY_FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
SECTIONS = {"source": Source, "population": Population, "groups": Grouping}


def messages():
    """Every string of the source that has a flag, with `7` for each value that is filled in."""
    for path in sorted(PACKAGE.rglob("*.py")):
        if path.relative_to(PACKAGE).as_posix().startswith(OF_OTHER_PROGRAMS):
            continue
        nodes = list(ast.walk(ast.parse(path.read_text())))
        skipped = {node.value for node in nodes if isinstance(node, ast.Expr)}  # docstrings
        for node in nodes:
            text = ""
            if isinstance(node, ast.JoinedStr):
                skipped.update(node.values)
                parts = (one.value if isinstance(one, ast.Constant) else "7" for one in node.values)
                text = "".join(parts)
            elif isinstance(node, ast.Constant) and node not in skipped:
                text = str(node.value)
            # A command for the shell stays one.
            text = re.sub(r"`(--config|pairflow (?!adjust))[^`]*`|--config\b", "", text)
            if ANY_FLAG.search(text):
                yield f"{path.name}:{node.lineno}", text


MESSAGES = list(messages())


def test_in_python_every_flag_becomes_a_parameter_that_exists():
    known = {
        key for name in FUNCTIONS for key in inspect.signature(getattr(pairflow, name)).parameters
    }
    assert len(MESSAGES) > 150
    for place, text in MESSAGES:
        reworded = for_python(text)
        assert not ANY_FLAG.search(reworded), (place, reworded)
        assert (found := re.findall(r"`(\w+)=([^`]*)`", reworded)), place
        for name, value in found:
            assert name in known, (place, name)
            value = value and ast.literal_eval(value)
            assert not (value and choices_of(name)) or value in choices_of(name), place


def test_in_a_study_every_flag_becomes_a_key_that_exists():
    for place, text in MESSAGES:
        text = re.sub(r"`[^-][^`]*`", "", text)  # what is in backticks already is no flag
        reworded = for_study(text)
        assert set(ANY_FLAG.findall(reworded)) <= OF_COMMANDS_ALONE, (place, reworded)
        pattern = r"`(?:(\w+)\.)?(\w+)(?:: ([^`]+))?`(?: under `(\w+)`)?"
        for before, key, value, after in re.findall(pattern, reworded):
            kinds = [SECTIONS[before or after]] if before or after else [Study, Dataset]
            assert any(key in kind.model_fields for kind in kinds) and key != "label", (place, key)
            assert not value or yaml.safe_load(value) is not None


@pytest.mark.parametrize(
    ("message", "in_python", "in_study"),
    [
        ("Use --labels soft.", 'Use `labels="soft"`.', "Use `labels: soft`."),
        ("--method weight, or", '`method="weight"`, or', "`adjust: weight`, or"),
        ("Check --label.", "Check `label=`.", "Check `tasks`."),
        ("give --label vote.", 'give `label="vote"`.', 'give `tasks: "vote"`.'),
        ("; --by chooses.", "; `by=` chooses.", "; `groups.by` chooses."),
        (
            "Give --order or --on.",
            "Give `order=` or `on=`.",
            "Give `source.order` or `population.on`.",
        ),
        (
            "with --annotator-columns.",
            "with `annotator_columns=`.",
            "with `source.annotator_columns`.",
        ),
        ("--missing-value 99.", "`missing_values=99`.", "`missing_values: 99` under `source`."),
        ("--missing-value 007", '`missing_values="007"`', '`missing_values: "007"` under `source`'),
        (
            "add --keep-rejected.",
            "add `keep_rejected=True`.",
            "add `keep_rejected: true` under `source`.",
        ),
        ("--on 'a' --on 'b'", '`on=["a", "b"]`', '`on: ["a", "b"]` under `population`'),
        (
            "--ties drop or negative",
            '`ties="drop"` or `ties="negative"`',
            "`ties: drop` or `ties: negative`",
        ),
        ("Use `--labels soft`.", 'Use `labels="soft"`.', "Use `labels: soft`."),
        ("another --out.", "another `out=`.", "another --out."),
        (
            "`pairflow adjust --labels individual`.",
            '`pairflow.adjust` with `labels="individual"`.',
            None,
        ),
        ("--scale MODEL=1,10.", '`scale={"MODEL": [1, 10]}`.', ...),
        ("--amount s.m=M --amount s.f=F.", '`amount={"s.m": "M", "s.f": "F"}`.', ...),
        ("with `--config device=any`.", None, None),
        ("The annotator's '--on', \"it's --by\" and 'a --labels soft' in x--on.csv.", None, None),
    ],
)
def test_a_message(message, in_python, in_study):
    assert for_python(message) == (in_python or message)
    assert in_study is ... or for_study(message) == (in_study or message)


@pytest.mark.parametrize("level", ["2021", "18+", "U.S.", "Côte d'Ivoire", 'a "b" \\c', "x --on y"])
@pytest.mark.parametrize("ending", [".", " does.", ", or --on.", ". Then"])
def test_a_shells_quoting_is_undone(level, ending):
    message = f"as in {flag('geo area', level)} {flag('year', level, is_excluded=True)}{ending}"
    expected = {"geo area": [level], "year!": [level]}
    argument, rest = re.fullmatch(r"as in `where=(.*?)`(.*)", for_python(message)).groups()
    assert Weighting(where=ast.literal_eval(argument)).where == expected
    assert rest == for_python(ending)
    key = re.search(r"`(where: .*?)` under `population`", for_study(message))[1]
    assert Weighting(**yaml.safe_load(key)).where == expected


def test_the_advice_of_a_real_error_can_be_pasted():
    people = pd.DataFrame({"year": [2020, 2020, 2021, 2021], "group": [*"xyxy"], "n": [9, 1, 5, 5]})
    with pytest.raises(InputError) as caught:
        adjust(pool_of("xxy"), people, method="weight")
    where = ast.literal_eval(re.search(r"`where=(.+?)`", str(caught.value))[1])
    table = adjust(pool_of("xxy"), people, method="weight", where=where)
    assert table["weight"].tolist() == [0.75, 0.75, 1.5]


@pytest.mark.usefixtures("in_empty_folder")
def test_a_users_path_and_column_stay_as_they_are():
    path = save("my --label file.csv", pool_of("xxy").rename(columns={"label": "the --on one"}))
    with pytest.raises(InputError, match="my --label file.csv.*`label=`.*'the --on one'"):
        adjust(path, label="absent", labels="soft")
