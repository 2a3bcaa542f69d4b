"""JSON lists and objects with millions of members."""

from collections.abc import Iterable, Iterator
from typing import Any

import orjson

_AT_ONCE = 2000


class LongJson:
    """Encodes its members as they come, since their text takes a fraction of their memory."""

    def __init__(self, kind: type[list] | type[dict], members: Iterable[Any] = ()) -> None:
        self._kind = kind
        self._waiting: list[Any] = []
        self._pieces: list[bytes] = []
        for member in members:
            self.add(member)

    def add(self, member: Any) -> None:
        """An object's member is its key and its value."""
        self._waiting.append(member)
        if len(self._waiting) == _AT_ONCE:
            self._encode()

    def pieces(self) -> Iterator[bytes]:
        self._encode()
        brackets = orjson.dumps(self._kind())
        yield brackets[:1]
        yield from self._pieces
        yield brackets[1:]

    def _encode(self) -> None:
        if self._waiting:
            self._pieces.append(b"," * bool(self._pieces) + orjson.dumps(self._kind(self._waiting))[1:-1])
            self._waiting = []


def long_document(head: dict[str, Any], **long: LongJson) -> Iterator[bytes]:
    """The pieces of an object that has the members of `head`, and then the long ones."""
    yield orjson.dumps(head)[:-1]
    for key, value in long.items():
        yield b",%b:" % orjson.dumps(key)
        yield from value.pieces()
    yield b"}"
