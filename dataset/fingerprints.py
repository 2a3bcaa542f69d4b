"""Finding images that look the same though their bytes differ: resized, re-encoded or brightened copies."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from dataset.errors import UnreadableImage
from dataset.groups import connect
from dataset.images import inspect_image, load_image

_NEAR_BITS = 14
"""Of 256. Nine in ten re-encoded, halved or brightened copies differ in 8 or fewer. Video frames can be as near."""
_ROUNDS, _NEIGHBOURS = 16, 4


class Reading(NamedTuple):
    hash: str
    fingerprint: bytes
    problem: str | None = None


def read_files(files: Sequence[Path]) -> list[Reading]:
    """Hash and decode each file."""
    readings = []
    for file in files:
        try:
            readings.append(
                Reading(inspect_image(file)[1], fingerprint(load_image(file, 64, grey=True).pixels))
            )
        except UnreadableImage as error:
            readings.append(Reading("", b"", error.reason))
    return readings


def fingerprint(grey: np.ndarray) -> bytes:
    """Whether each of the 16×16 lowest spatial frequencies is above their median."""
    waves = cv2.dct(cv2.resize(grey, (32, 32), interpolation=cv2.INTER_AREA).astype(np.float32))[:16, :16]
    return np.packbits(waves > np.median(waves)).tobytes()


def near_groups(fingerprints: Sequence[bytes]) -> list[list[int]]:
    """The indexes of those that are nearly equal, in groups of two or more."""
    packed = np.frombuffer(b"".join(fingerprints), np.uint8).reshape(-1, 32)
    links = ((index, pair) for pair in _near_pairs(packed) for index in pair)
    return [group for group in connect(len(packed), links) if len(group) > 1]


def _near_pairs(packed: np.ndarray) -> Iterator[tuple[int, int]]:
    """Sorting by a few random bytes brings near twins side by side in most rounds, which avoids all pairs."""
    random = np.random.default_rng(0)
    for _ in range(_ROUNDS):
        keys = np.ascontiguousarray(packed[:, random.permutation(32)[:8]]).view(">u8")[:, 0]
        order = np.argsort(keys)
        words = packed[order].view(np.uint64)
        for step in range(1, _NEIGHBOURS + 1):
            near = np.flatnonzero(np.bitwise_count(words[step:] ^ words[:-step]).sum(1) <= _NEAR_BITS)
            yield from zip(order[near].tolist(), order[near + step].tolist(), strict=True)
