"""Tables for a paper, as LaTeX with booktabs. Users' text stays text."""

from collections.abc import Mapping, Sequence

Row = Mapping[str, str]  # each cell's text, by its column's heading

ESCAPES = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # LaTeX would read these as arguments of \\
    | {"−": "$-$", "–": "--", "β": r"$\beta$"}
)


def escaped(text: object) -> str:
    printable = "".join(character if character.isprintable() else " " for character in str(text))
    return " ".join(printable.split()).translate(ESCAPES)


def latex_table(blocks: Mapping[str, Sequence[Row]], caption: str) -> str:
    """One table of all the blocks. A block that has a name gets it as a subheading.

    A row's first cell is text. In the others, an interval goes under its value, to save width.
    """
    headings = list(next(iter(blocks.values()))[0])
    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{table}",
        r"\centering\footnotesize\setlength{\tabcolsep}{3pt}",
        rf"\caption{{{escaped(caption)}}}",
        r"\begin{tabular}{@{}" + "l".ljust(len(headings), "c") + "@{}}",
        r"\toprule",
        _line([escaped(heading) for heading in headings]),
    ]
    for name, rows in blocks.items():
        lines.append(r"\midrule")
        if name:
            lines.append(
                _line([rf"\multicolumn{{{len(headings)}}}{{@{{}}l}}{{\emph{{{escaped(name)}}}}}"])
            )
        for row in rows:
            label, *cells = row.values()
            values, _, intervals = zip(*(cell.partition(" ") for cell in cells), strict=True)
            lines.append(_line([escaped(text) for text in (label, *values)]))
            lines.append(_line(["", *(rf"{{\scriptsize {escaped(text)}}}" for text in intervals)]))
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""])


def _line(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
