"""Hydra would read the folder 2024_03 as the number 202403, and refuse ~/run."""

import re

PATH_KEY = re.compile(r"\+*(.*[._/])?(path|dir|subdir|init|resume|name|project|weights)")
NOT_TEXT = re.compile(r"[+-]?([\d_.]+(e[+-]?[\d_]+)?|inf|nan)|true|false|~.*", re.IGNORECASE)


def with_paths_quoted(arguments: list[str]) -> list[str]:
    return [_quoted(*argument.partition("=")) for argument in arguments]


def _quoted(key: str, sign: str, value: str) -> str:
    if PATH_KEY.fullmatch(key) and not set(value) & set("'\"[{("):
        each = (f"'{own}'" if NOT_TEXT.fullmatch(own) else own for own in value.split(","))
        value = ",".join(each)
    return key + sign + value
