"""What the lead asks of every volunteer."""

from typing import NamedTuple

from dataset.errors import OcuboxError
from dataset.store import Store

MOST_CHARACTERS, MOST_EXAMPLES = 4000, 8


class Instructions(NamedTuple):
    text: str = ""
    examples: tuple[int, ...] = ()
    """The ids of images whose labels show how it is done. One may have been removed since."""


def read_instructions(store: Store) -> Instructions:
    text, examples = store.setting("instructions", Instructions())
    return Instructions(text, tuple(examples))


def write_instructions(store: Store, instructions: Instructions) -> None:
    text, examples = instructions.text.strip(), list(dict.fromkeys(instructions.examples))
    if len(text) > MOST_CHARACTERS or len(examples) > MOST_EXAMPLES:
        raise OcuboxError(
            f"Instructions can have {MOST_CHARACTERS:,} characters and {MOST_EXAMPLES} examples; shorten them."
        )
    store.set_setting("instructions", [text, examples])
