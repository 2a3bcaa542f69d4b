"""Wording that messages share, and the ways in which one name can be written."""

import re
from unicodedata import normalize

NOT_IN_NAMES = re.compile(r'[\x00-\x1f<>:"/\\|?*]')
"""What some system forbids in the name of a file."""


def counted(count: int, noun: str) -> str:
    """Such as "1 image" and "1,200 boxes"."""
    plural = "es" if noun.endswith("x") else "s"
    return f"{count:,} {noun}{'' if count == 1 else plural}"


def spellings(name: str) -> set[str]:
    """With its accents and Korean letters joined, as keyboards type them, and apart, as macOS often stores them."""
    return {name, normalize("NFC", name), normalize("NFD", name)}
