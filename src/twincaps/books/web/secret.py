"""The secret that the server asks for. It is kept, so that open tabs outlive a restart."""

import re
import secrets
from contextlib import suppress
from pathlib import Path

from twincaps.books.workspace.storage.folder import REDIRECT, SECRET
from twincaps.files import replacing


def secret_of(workspace: Path) -> str:
    with suppress(FileNotFoundError):
        kept = (workspace / SECRET).read_text("ascii", "replace")
        if re.fullmatch(r"[0-9a-f]{48}", kept):
            return kept
    _write_privately(workspace / SECRET, secret := secrets.token_hex(24))
    return secret


def redirect_file(workspace: Path, address: str) -> Path:
    """For the browser to open, since anyone can read its command line."""
    page = f'<!doctype html><meta http-equiv="refresh" content="0;url={address}">'
    _write_privately(workspace / REDIRECT, f'{page}<a href="{address}">Open twincaps</a>\n')
    return (workspace / REDIRECT).absolute()


def _write_privately(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.touch(0o600)
        partial.write_text(text, "ascii")
