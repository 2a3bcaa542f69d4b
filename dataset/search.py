"""Narrowing a search by name among millions of paths.

SQLite takes 0.2 s to test a million paths one by one, and a full-text index would slow every `add`. So a search
passes over the blocks of ids that cannot have what it looks for. It tests each block's *outline*, which is tiny, and
then its *text*, which has every name in it. A block with neither is searched path by path: triggers drop them when
one of its images is renamed or deleted.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from sqlalchemy import ColumnElement, Connection, bindparam, func, insert, or_, select

from dataset.batching import batches
from dataset.groups import group_by
from dataset.schema import BLOCK, block_names, images
from dataset.store import Store
from dataset.words import spellings

_BLOCKS_A_WRITE, _BLOCKS_A_READ = 16, 64
_PATHS = select(func.group_concat(images.c.path, "/")).where(
    images.c.id.between(bindparam("first"), bindparam("last"))
)
_OUTLINES = select(block_names.c.block, block_names.c.outline)
_TEXTS = select(block_names.c.block, block_names.c.names).where(
    block_names.c.block.in_(bindparam("blocks", expanding=True))
)


def matches(text: str) -> ColumnElement[bool]:
    """True of an image that has it in its path."""
    return or_(*(images.c.path.icontains(spelling, autoescape=True) for spelling in _spellings(text)))


def spans(connection: Connection, text: str, backwards: bool = False) -> Iterator[tuple[int, int]]:
    """In SQLite, the first and last ids of ranges outside which no image matches, in order."""
    # A block that has a/b/c in a path has a/, /b/ and /c in its text.
    wanted = [_lower(spelling).replace(b"/", b"/\0/").split(b"\0") for spelling in _spellings(text)]
    left = set(range(_last_block(connection) + 1)) - _ruled_out(connection.execute(_OUTLINES).all(), wanted)
    for blocks in batches(sorted(left, reverse=backwards), _BLOCKS_A_READ):
        lacking = {
            block
            for block, names in connection.execute(_TEXTS, {"blocks": blocks})
            if not any(all(piece in names for piece in pieces) for pieces in wanted)
        }
        runs = list(_runs(sorted(set(blocks) - lacking)))
        yield from reversed(runs) if backwards else runs


def catch_up(store: Store) -> None:
    """Write the texts that are lacking. Ids are never reused, so a block below the last id gets no new image."""
    if store.on_server:
        return
    with store.read() as connection:
        lacking = set(range(_last_block(connection))) - set(connection.scalars(select(block_names.c.block)))
    for blocks in batches(sorted(lacking), _BLOCKS_A_WRITE):
        with store.write() as connection:
            for block in blocks:
                paths = connection.scalar(_PATHS, {"first": block * BLOCK, "last": (block + 1) * BLOCK - 1})
                names = dict.fromkeys(_lower(paths or "").split(b"/"))  # of each folder and file, once
                row = {"block": block, "outline": _outline(names), "names": b"/%b/" % b"/".join(names)}
                connection.execute(insert(block_names).prefix_with("OR REPLACE"), row)


def _outline(names: Iterable[bytes]) -> bytes:
    """The text with all names of one length laid over each other, and a zero byte between its places. Where names
    follow a pattern, as a database's do, few characters share a place."""
    places = [b"/"]
    for alike in group_by(names, len):
        places += [*(bytes(sorted(set(place))) for place in zip(*alike, strict=True)), b"/"]
    return b"\0".join(places)


def _ruled_out(outlines: Iterable[Sequence], wanted: Sequence[Sequence[bytes]]) -> set[int]:
    next_place = rb"[^\0]*+\0[^\0]*"
    patterns = [
        [re.compile(next_place.join(re.escape(bytes([byte])) for byte in piece)) for piece in pieces]
        for pieces in wanted
    ]
    return {
        block
        for block, outline in outlines
        if not any(all(piece.search(outline) for piece in pieces) for pieces in patterns)
    }


def _runs(blocks: Iterable[int]) -> Iterator[tuple[int, int]]:
    """The ids that neighbouring blocks span."""
    for _, run in groupby(enumerate(blocks), lambda pair: pair[1] - pair[0]):
        neighbours = [block for _, block in run]
        yield neighbours[0] * BLOCK, (neighbours[-1] + 1) * BLOCK - 1


def _last_block(connection: Connection) -> int:
    return (connection.scalar(select(func.max(images.c.id))) or 0) // BLOCK


def _spellings(text: str) -> list[str]:
    """In the usual cases too, for the letters that SQLite does not fold."""
    text = text.replace("\\", "/")
    cases = (text, text.lower(), text.upper(), text.title(), text.capitalize())
    return sorted({_lower(spelling).decode() for case in cases for spelling in spellings(case)})


def _lower(text: str) -> bytes:
    """As in SQLite, only the letters of ASCII have a lower case."""
    return text.encode().lower()
