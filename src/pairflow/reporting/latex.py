"""Tables for a paper, as LaTeX with booktabs. Users' text stays text."""

from collections.abc import Mapping, Sequence

ESCAPES = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # after \\ they would be its arguments
    | {"−": "$-$", "–": "--", "β": r"$\beta$"}
)


def escaped(text: object) -> str:
    printable = "".join(character if character.isprintable() else " " for character in str(text))
    return " ".join(printable.split()).translate(ESCAPES)


def latex_table(rows: Sequence[Mapping[str, str]], names: int, caption: str) -> str:
    """The first `names` columns are text. In the others, an interval goes under its value."""
    headings = list(rows[0])
    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{table}",
        r"\centering\footnotesize\setlength{\tabcolsep}{3pt}",
        rf"\caption{{{escaped(caption)}}}",
        r"\begin{tabular}{@{}" + ("l" * names).ljust(len(headings), "c") + "@{}}",
        r"\toprule",
        _line([escaped(heading) for heading in headings]),
        r"\midrule",
    ]
    for row in rows:
        labels = [escaped(row[heading]) for heading in headings[:names]]
        cells = [row[heading].partition(" ") for heading in headings[names:]]
        lines.append(_line(labels + [escaped(value) for value, _, _ in cells]))
        ends = [rf"{{\scriptsize {escaped(interval)}}}" for _, _, interval in cells]
        lines.append(_line([""] * names + ends))
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""])


def _line(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
