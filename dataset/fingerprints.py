"""Finding images that look the same though their bytes differ: resized, re-encoded or brightened copies."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from dataset.connecting import Links, connect
from dataset.errors import UnreadableImage
from dataset.images import content_hash, decode_image, read_image

_NEAR_BITS = 14
"""Of 256. Nine in ten re-encoded, halved or brightened copies differ in 8 or fewer. Video frames can be as near."""
_ROUNDS, _NEIGHBOURS = 16, 4


class FileContent(NamedTuple):
    hash: str
    fingerprint: bytes
    problem: str | None = None


def read_files(files: Sequence[str]) -> list[FileContent]:
    return list(map(_read, files))


def _read(file: str) -> FileContent:
    try:
        data = read_image(file)
        return FileContent(content_hash(data), fingerprint(decode_image(file, data, 64, grey=True).pixels))
    except UnreadableImage as error:
        return FileContent("", b"", error.reason)


def fingerprint(grey: np.ndarray) -> bytes:
    """Whether each of the 16×16 lowest spatial frequencies is above their median."""
    waves = cv2.dct(cv2.resize(grey, (32, 32), interpolation=cv2.INTER_AREA).astype(np.float32))[:16, :16]
    return np.packbits(waves > np.sort(waves, axis=None)[127]).tobytes()  # `np.median` is far slower


def near_groups(fingerprints: bytearray) -> list[list[int]]:
    """Of fingerprints laid end to end, the indexes of those that are nearly equal, in groups of two or more."""
    packed = np.frombuffer(fingerprints, np.uint8).reshape(-1, 32)
    return [group for group in connect(len(packed), _near_pairs(packed)) if len(group) > 1]


def _near_pairs(packed: np.ndarray) -> Iterator[Links]:
    """Sorting by a few random bytes brings near twins side by side in most rounds, which avoids all pairs."""
    random = np.random.default_rng(0)
    for _ in range(_ROUNDS):
        keys = np.ascontiguousarray(packed[:, random.permutation(32)[:8]]).view(">u8")[:, 0]
        order = np.argsort(keys)
        words = packed[order].view(np.uint64)
        for step in range(1, _NEIGHBOURS + 1):
            near = np.flatnonzero(np.bitwise_count(words[step:] ^ words[:-step]).sum(1) <= _NEAR_BITS)
            yield order[near], order[near + step]
