"""What a cached result was made from, in a few characters."""

import hashlib
from importlib.metadata import version

RELEASE = version("twincaps")


def digest(*sources: object) -> str:
    """Of records, texts and numbers."""
    return hashlib.sha256(ascii((RELEASE, *sources)).encode()).hexdigest()[:24]
