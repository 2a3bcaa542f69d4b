"""Wording that messages share."""


def counted(count: int, noun: str) -> str:
    """Such as "1 image" and "1,200 boxes"."""
    plural = "es" if noun.endswith("x") else "s"
    return f"{count:,} {noun}{'' if count == 1 else plural}"
