"""Compile what pairflow writes for a paper, and read PDFs back."""

import shutil
import subprocess

from support import lacking

PAPER = r"""\documentclass{article}\usepackage{booktabs}
\begin{document}\input{table}\nocite{*}\bibliographystyle{plain}\bibliography{references}
\end{document}"""
LATEX = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper"]


def text_of(pdf):
    return _run(["pdftotext", "-layout", pdf, "-"], pdf.parent)


def compiled(folder, table, references):
    """The text of a paper with this table and these citations."""
    for name, text in {
        "paper.tex": PAPER,
        "table.tex": table,
        "references.bib": references,
    }.items():
        (folder / name).write_text(text, encoding="utf-8")
    logs = [_run(step, folder) for step in (LATEX, ["bibtex", "paper"], LATEX)]
    assert "Overfull" not in logs[0] and "Warning" not in logs[1], logs
    return text_of(folder / "paper.pdf")


def _run(command, folder):
    if not shutil.which(command[0]):
        lacking("latex", "needs pdflatex and bibtex with booktabs, and pdftotext")
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    return done.stdout
