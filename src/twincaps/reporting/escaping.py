"""Users' text stays text, wherever it is shown."""

import re

LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
LATEX |= {"±": r"$\pm$", "–": "--", "×": r"$\times$"} | {sign: "\\" + sign for sign in "&%$#_{}"}


def for_spreadsheet(value: object) -> object:
    """A spreadsheet would run text that starts like a formula. An apostrophe marks it as text."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value


def for_terminal(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def for_markdown(text: str) -> str:
    # An underscore inside a word is already plain.
    return re.sub(r"[\\`*<>\[\]|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", for_terminal(text))


def for_latex(text: str) -> str:
    return "".join(LATEX.get(character, character) for character in for_terminal(text))
