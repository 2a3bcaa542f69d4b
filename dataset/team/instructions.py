"""What the lead asks of every volunteer."""

from typing import NamedTuple

from dataset import entries
from dataset.errors import OcuboxError
from dataset.revisions import LABEL_STATES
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
    for entry in entries.fetch(store, examples).values():
        if entry.state not in LABEL_STATES:
            raise OcuboxError(
                f"{entry.image.path} has no label to show; label it before you make it an example."
            )
    store.set_setting("instructions", [text, examples])
