"""Narrowing a search by name among millions of paths.

SQLite takes 0.2 s to test a million paths one by one, and a full-text index would slow every `add`. So the names in
each block of ids are also kept as one text, and a search passes over the blocks whose text lacks what it looks for.
A block with no text is searched path by path: triggers drop a text when one of its images is renamed or deleted.
"""

from collections.abc import Iterator

from sqlalchemy import ColumnElement, bindparam, func, insert, or_, select

from dataset.batching import batches
from dataset.schema import BLOCK, block_names, images
from dataset.store import Store
from dataset.words import spellings

_BLOCKS_A_WRITE = 16
_PATHS = select(func.group_concat(images.c.path, "/")).where(
    images.c.id.between(bindparam("first"), bindparam("last"))
)


def matches(text: str) -> ColumnElement[bool]:
    """True of an image that has it in its path."""
    return or_(*(images.c.path.icontains(spelling, autoescape=True) for spelling in _spellings(text)))


def spans(store: Store, text: str) -> list[ColumnElement[bool]]:
    """Ranges of ids, in rising order, outside which no image matches."""
    found, first = [], 0
    for block in _blocks_without(store, text):
        if first < block * BLOCK:
            found.append(images.c.id.between(first, block * BLOCK - 1))
        first = (block + 1) * BLOCK
    return [*found, images.c.id >= first]


def catch_up(store: Store) -> None:
    """Write the texts that are lacking. Ids are never reused, so a block below the last id gets no new image."""
    if store.on_server:
        return
    with store.read() as connection:
        full = (connection.scalar(select(func.max(images.c.id))) or 0) // BLOCK
        lacking = set(range(full)) - set(connection.scalars(select(block_names.c.block)))
    for blocks in batches(sorted(lacking), _BLOCKS_A_WRITE):
        with store.write() as connection:
            for block in blocks:
                paths = connection.scalar(_PATHS, {"first": block * BLOCK, "last": (block + 1) * BLOCK - 1})
                names = dict.fromkeys(_lower(paths or "").split(b"/"))  # of each folder and file, once
                row = {"block": block, "names": b"/%b/" % b"/".join(names)}
                connection.execute(insert(block_names).prefix_with("OR REPLACE"), row)


def _blocks_without(store: Store, text: str) -> Iterator[int]:
    if store.on_server:
        return
    # A block that has a/b/c in a path has a/, /b/ and /c in its text.
    wanted = [_lower(spelling).replace(b"/", b"/\0/").split(b"\0") for spelling in _spellings(text)]
    with store.read() as connection:
        for block, names in connection.execute(select(block_names).order_by(block_names.c.block)):
            if not any(all(piece in names for piece in pieces) for pieces in wanted):
                yield block


def _spellings(text: str) -> list[str]:
    return sorted(spellings(text.replace("\\", "/")))


def _lower(text: str) -> bytes:
    """As in SQLite, only the letters of ASCII have a lower case."""
    return text.encode().lower()
