"""What a study should cite, as text and as BibTeX."""

from pairflow.reporting.latex import escaped
from pairflow.settings.recipes import BiLstmRecipe, Recipe
from pairflow.settings.study import Study


def _bibtex(kind: str, key: str, /, **fields: str) -> str:
    """The `fields` are in LaTeX."""
    lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items())
    return f"@{kind}{{{key},\n{lines}}}\n"


PAIR_TITLE = (
    "Aligning NLP Models with Target Population Perspectives using PAIR: "
    "Population-Aligned Instance Replication"
)
PAIR = f"Eckman, Ma, Kern, Chew, Plank and Kreuter. {PAIR_TITLE}. arXiv:2501.06826."
PAIR_ENTRY = _bibtex(
    "inproceedings",
    "eckman2025pair",
    author="Eckman, Stephanie and Ma, Bolei and Kern, Christoph and Chew, Rob and "
    "Plank, Barbara and Kreuter, Frauke",
    title=f"{{{PAIR_TITLE}}}",
    year="2025",
    booktitle="Proceedings of the 4th Workshop on Perspectivist Approaches to NLP",
    pages="100--110",
    note="arXiv:2501.06826",
)
THESIS_TITLE = (
    "Assessing Fairness in Machine Learning: "
    "The Use of Soft Labels to Address Annotator Bias in NLP"
)
THESIS = f"van Raalte, A. (2024). {THESIS_TITLE}. MSc thesis, University of Twente."
THESIS_ENTRY = _bibtex(
    "mastersthesis",
    "vanraalte2024soft",
    author="van Raalte, Abel",
    title=f"{{{THESIS_TITLE}}}",
    school="University of Twente",
    year="2024",
)


def citations(
    study: Study, recipes: dict[str, Recipe], grouped: bool, version: str
) -> dict[str, str]:
    """Each citation's text, with its BibTeX entry."""
    cited, name = {PAIR: PAIR_ENTRY}, f"pairflow {version}"
    if grouped or any(isinstance(recipe, BiLstmRecipe) for recipe in recipes.values()):
        cited[THESIS] = THESIS_ENTRY
    if credit := study.source.credit:
        # BibTeX counts braces even after a backslash.
        note = escaped(credit.replace("{", "(").replace("}", ")"))
        cited[f"Data: {credit}"] = _bibtex("misc", "data", key="Data", note=note)
    software = {"author": "{The pairflow authors}", "title": f"{{{escaped(name)}}}"}
    return cited | {f"{name} [software].": _bibtex("misc", "pairflow", **software, note="Software")}
