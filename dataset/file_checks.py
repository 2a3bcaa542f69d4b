"""Comparing the image files with what the store knows of them, and with each other."""

import os
from array import array
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from itertools import chain, groupby, tee

from dataset import entries
from dataset.batching import batches
from dataset.cancelling import heeded
from dataset.findings import Finding, Kind, duplicates
from dataset.fingerprints import near_groups, read_files
from dataset.inspection import stamp_of
from dataset.listing import fetch_images, iterate_images
from dataset.parallel import map_chunks
from dataset.progress import Progress, tracked
from dataset.records import MISSING, Database, Image
from dataset.store import Store

_CHUNK = 200


def check_presence(store: Store, databases: Mapping[int, Database], progress: Progress) -> Iterator[Finding]:
    """One listing of a folder spares the disk, or the network, a question about each of its files."""
    files = tracked(_files(store, databases), progress, "Looking for files", entries.count(store), 1000)
    seen: set[str] = set()
    for folder, neighbours in groupby(files, lambda pair: pair[1].rpartition("/")[0]):
        listed = set() if folder in seen else _plain_files(folder)  # or later additions could list it often
        seen.add(folder)
        for image, file in neighbours:
            if file not in listed and not stamp_of(file):
                yield _unreadable(image, MISSING)
            elif image.problem not in (None, MISSING):
                yield _unreadable(image, str(image.problem))


def check_contents(
    store: Store, databases: Mapping[int, Database], repeated: Set[str], progress: Progress
) -> Iterator[Finding]:
    """Of the images that share one of the `repeated` hashes, one stands for all among near duplicates."""
    ahead, behind = tee(_files(store, databases))
    contents = chain.from_iterable(map_chunks(read_files, batches((file for _, file in ahead), _CHUNK)))
    ids, fingerprints, seen = array("q"), bytearray(), set()
    for (image, _), content in tracked(
        zip(behind, contents, strict=True), progress, "Reading images", entries.count(store), _CHUNK
    ):
        if content.problem:
            yield _unreadable(image, content.problem)
        elif content.hash != image.hash:
            yield Finding(
                Kind.CHANGED_FILE, (image,), "it is not the file that was added; add its folder again"
            )
        elif image.hash not in seen:
            ids.append(image.id)
            fingerprints += content.fingerprint
            if image.hash in repeated:
                seen.add(image.hash)
    groups = [[ids[index] for index in group] for group in near_groups(fingerprints)]
    images = fetch_images(store, sorted(chain.from_iterable(groups)))
    for group in groups:
        if len(copies := [images[i] for i in group if i in images]) > 1:  # some may be forgotten by now
            yield from duplicates(Kind.NEAR_DUPLICATE, copies, databases)


def _files(store: Store, databases: Mapping[int, Database]) -> Iterator[tuple[Image, str]]:
    """Without those of a database that has been added since."""
    roots = {database.id: str(database.root) for database in databases.values()}
    for image in iterate_images(store):
        if root := roots.get(image.database_id):
            yield image, f"{root}/{image.path}"


def _plain_files(folder: str) -> set[str]:
    """Without links, which may lead nowhere."""
    with suppress(OSError), os.scandir(folder) as children:
        return {
            f"{folder}/{child.name}" for child in heeded(children) if child.is_file(follow_symlinks=False)
        }
    return set()


def _unreadable(image: Image, problem: str) -> Finding:
    return Finding(Kind.MISSING_FILE if problem == MISSING else Kind.UNREADABLE_FILE, (image,), problem)
