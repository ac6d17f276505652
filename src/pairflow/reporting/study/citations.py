"""What a study should cite, as text and as BibTeX."""

from dataclasses import dataclass

from pairflow.reporting.latex import escaped
from pairflow.settings.recipes import BiLstmRecipe, Recipe
from pairflow.settings.study import Study


@dataclass(frozen=True)
class Citation:
    text: str
    kind: str
    key: str
    fields: dict[str, str]  # in LaTeX

    @property
    def bibtex(self) -> str:
        fields = "".join(f"  {name} = {{{value}}},\n" for name, value in self.fields.items())
        return f"@{self.kind}{{{self.key},\n{fields}}}\n"


PAIR_TITLE = (
    "Aligning NLP Models with Target Population Perspectives using PAIR: "
    "Population-Aligned Instance Replication"
)
PAIR = Citation(
    f"Eckman, Ma, Kern, Chew, Plank and Kreuter. {PAIR_TITLE}. arXiv:2501.06826.",
    "inproceedings",
    "eckman2025pair",
    {
        "author": "Eckman, Stephanie and Ma, Bolei and Kern, Christoph and Chew, Rob and "
        "Plank, Barbara and Kreuter, Frauke",
        "title": f"{{{PAIR_TITLE}}}",
        "year": "2025",
        "booktitle": "Proceedings of the 4th Workshop on Perspectivist Approaches to NLP",
        "pages": "100--110",
        "note": "arXiv:2501.06826",
    },
)
THESIS_TITLE = (
    "Assessing Fairness in Machine Learning: "
    "The Use of Soft Labels to Address Annotator Bias in NLP"
)
THESIS = Citation(
    f"van Raalte, A. (2024). {THESIS_TITLE}. MSc thesis, University of Twente.",
    "mastersthesis",
    "vanraalte2024soft",
    {
        "author": "van Raalte, Abel",
        "title": f"{{{THESIS_TITLE}}}",
        "school": "University of Twente",
        "year": "2024",
    },
)


def citations(
    study: Study, recipes: dict[str, Recipe], grouped: bool, version: str
) -> list[Citation]:
    uses_thesis = grouped or any(isinstance(recipe, BiLstmRecipe) for recipe in recipes.values())
    credit, name = study.source.credit, f"pairflow {version}"
    # BibTeX counts braces even after a backslash.
    note = escaped(credit.replace("{", "(").replace("}", ")"))
    data = Citation(f"Data: {credit}", "misc", "data", {"key": "Data", "note": note})
    fields = {"author": "{The pairflow authors}", "title": f"{{{escaped(name)}}}"}
    software = Citation(f"{name} [software].", "misc", "pairflow", fields | {"note": "Software"})
    return [PAIR, *[THESIS] * uses_thesis, *[data] * bool(credit), software]
