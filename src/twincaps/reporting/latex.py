"""The table as a float for a paper. It uses booktabs and graphicx only if they are loaded."""

import re
from collections import defaultdict

from twincaps.reporting.escaping import for_latex
from twincaps.reporting.table import OF_SET, RECIPE_COLUMNS, TEXT_COLUMNS, Table

RULES = "".join(rf"\providecommand{{\{rule}rule}}{{\hline}}" for rule in ("top", "mid", "bottom"))
SHRINK_TO_FIT = (
    r"\providecommand{\resizebox}[3]{#3}"
    r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
)


def as_latex(table: Table) -> str:
    """What is the same in every row moves to the caption, so that the table fits a page."""
    columns = {name: cells for name, *cells in zip(*table.lines, strict=True)}
    caption = f"{table.title}. {table.caption}"
    caption += " The best of each column is in bold." * bool(table.accuracy_columns)
    for name in ("Data", "Seeds", "Images seen"):
        if len(shared := set(columns.get(name, [])[: len(table.cells)])) == 1:
            caption += f" {name}: {shared.pop()}."
            del columns[name]
    for name in [x for x in columns if x.rpartition(OF_SET)[2] in ("Difference", "Training (s)")]:
        del columns[name]
    for name in [x for x in columns if x in RECIPE_COLUMNS[1:]]:  # too long for a column
        whose: dict[str, list[str]] = defaultdict(list)
        for model, cell in zip(columns["Model"], columns.pop(name), strict=True):
            whose[cell].append(model)
        said = (f"{cell} for {', '.join(models)}" for cell, models in whose.items() if cell)
        caption += f" {name}: {'; '.join(said)}."
    shown = [
        [_heading(name), *_cells(cells, name in table.accuracy_columns)]
        for name, cells in columns.items()
    ]
    header, *rows = (" & ".join(line) + r" \\" for line in zip(*shown, strict=True))
    if others := rows[len(table.cells) :]:
        rows[len(table.cells) :] = [r"\midrule", *others]
    alignment = "".join("l" if name in TEXT_COLUMNS else "r" for name in columns)
    label = "-".join(re.findall(r"[a-z0-9]+", table.title.lower().replace("'", ""))) or "results"
    return "\n".join(
        [
            r"\begin{table}",
            RULES,
            r"\centering\footnotesize\setlength{\tabcolsep}{3pt}",
            rf"\caption{{{for_latex(caption)}}}",
            rf"\label{{tab:{label}}}\smallskip",
            SHRINK_TO_FIT,
            rf"\begin{{tabular}}{{{alignment}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            *(r"\end{tabular}}", r"\end{table}", ""),
        ]
    )


def _heading(name: str) -> str:
    source, _, own = name.rpartition(OF_SET)
    lines = own.split(", ") if "-shot, " in own else own.split(" ", 1) if "-way " in own else [own]
    return _stacked([*filter(None, [source]), *lines])


def _cells(cells: list[str], has_a_best: bool) -> list[str]:
    figures = [float(cell.split()[0]) if has_a_best and cell != "–" else -1 for cell in cells]
    shown = (_stacked(re.split(r" (?=\()", cell) if has_a_best else [cell]) for cell in cells)
    return [
        rf"\textbf{{{text}}}" if figure == max(figures) >= 0 else text
        for text, figure in zip(shown, figures, strict=True)
    ]


def _stacked(parts: list[str]) -> str:
    lines = r"\strut " + r"\\".join(map(for_latex, parts))
    return rf"\shortstack[r]{{{lines}}}" if len(parts) > 1 else for_latex(parts[0])
