"""Finding the image that a label file means, though its path may be partial, stale or from another system."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import islice
from typing import NamedTuple

from dataset.listing import Place
from dataset.progress import Progress, quiet, tracked
from dataset.records import Database, Image, is_covered
from dataset.scan import SUFFIXES
from exports.statements import Statement, fold

_Image = Image | Place
_IMAGE_FOLDERS = frozenset({"", ".", "..", "image", "images", "img", "imgs", "jpegimages"})
_ROBOFLOW = re.compile(r"_([a-z]{3,4})\.rf\.[0-9a-z]+(\.\w+)?$", re.IGNORECASE)
_LABEL_STUDIO = re.compile(r"(?<![^/])(?!\d{8})[0-9a-f]{8}-(?=[^/]+$)")
"""What it puts before an uploaded file's name, unless that is all digits, as a date or a subject may be."""
_EXACT = 1_000_000
_MANY = 32
"""More candidates than this are a doubt that spelling should not settle."""


class Matches(NamedTuple):
    found: dict[int, list[Statement]]
    """By image id."""
    unmatched: list[str]
    ambiguous: list[str]


def not_for(others: Iterable[Database], statements: list[Statement]) -> list[Statement]:
    """Without those that name one of the project's other databases."""
    names = {fold(database.name) for database in others}
    return [one for one in statements if fold(one.database or "") not in names] if names else statements


def match_statements(
    statements: Sequence[Statement],
    databases: Sequence[Database],
    images: Iterable[_Image],
    progress: Progress = quiet,
) -> Matches:
    """An image goes to the statements that name it most fully, so that `b/1.jpg` never lands on `a/1.jpg`."""
    index = _Index(databases, images)
    ids = {fold(database.name): database.id for database in databases}
    named = {statement.database for statement in statements}
    allowed: dict[str | None, set[int]] = {
        name: {ids[fold(name)]} for name in named if name and fold(name) in ids
    }
    # A database that the project does not know by name may be any that the files do not name.
    others = set(ids.values()).difference(*allowed.values())
    allowed[None] = set(ids.values())

    matches = Matches({}, [], [])
    best: dict[int, int] = {}
    for statement in tracked(statements, progress, "Matching images", len(statements), 5000):
        found, strength = index.find(statement, allowed.get(statement.database, others))
        if len(found) > 1:
            shown = " or ".join(index.describe(image) for image in found[:2])
            matches.ambiguous.append(f"{statement.source}: it could be {shown}")
        elif not found or strength < best.get(found[0].id, 0):
            matches.unmatched.append(statement.source)
        elif strength == best.get(found[0].id):
            matches.found[found[0].id].append(statement)
        else:
            matches.unmatched.extend(weaker.source for weaker in matches.found.get(found[0].id, ()))
            best[found[0].id], matches.found[found[0].id] = strength, [statement]
    return matches


def _stem(name: str) -> str:
    stem, dot, suffix = name.rpartition(".")
    return stem if stem and dot + suffix.lower() in SUFFIXES else name


@lru_cache(maxsize=4096)
def _upwards(folder: str) -> tuple[str, ...]:
    """A folder's telling names, from the innermost out."""
    return tuple(part for part in fold(folder).split("/")[::-1] if part not in _IMAGE_FOLDERS)


@lru_cache(maxsize=4096)
def _shared_depth(own: str, root: tuple[str, ...], written: str) -> int:
    """How many folders an image's path and a written one end with alike. -1 unless that is all of either."""
    ours, theirs, depth = _upwards(own), _upwards(written), 0
    for first, second in zip(ours + root, theirs, strict=False):
        if first != second:
            break
        depth += 1
    return depth if depth >= min(len(ours), len(theirs)) else -1


class _Candidate(NamedTuple):
    image: _Image
    folders: tuple[str, ...]
    """From its own outwards, and on through the database's root."""
    own: int
    """How many of them are below the root."""


class _Branch:
    """Images with one stem, whose innermost folders are the same to some depth."""

    def __init__(self, candidates: list[_Candidate], depth: int) -> None:
        self.candidates, self.depth = candidates, depth
        self.whole = [candidate for candidate in candidates if candidate.own <= depth]
        """Those whose whole path has been matched by this depth."""

    @cached_property
    def children(self) -> dict[str, "_Branch"]:
        groups = defaultdict(list)
        for candidate in self.candidates:
            if len(candidate.folders) > self.depth:
                groups[candidate.folders[self.depth]].append(candidate)
        return {folder: _Branch(group, self.depth + 1) for folder, group in groups.items()}


class _Index:
    def __init__(self, databases: Sequence[Database], images: Iterable[_Image]) -> None:
        self._names = {database.id: database.name for database in databases}
        self._roots = {database.id: _upwards(database.root.as_posix()) for database in databases}
        self._images = list(images)
        self._branches: dict[str, _Branch] = {}

    def describe(self, image: _Image) -> str:
        return f"{image.path} in {self._names[image.database_id]}" if len(self._names) > 1 else image.path

    def find(self, statement: Statement, allowed: Collection[int]) -> tuple[list[_Image], int]:
        """The images that it may mean, and how fully it names them. Later names only settle a doubt."""
        if statement.image_id is not None:
            image = self._by_id.get(statement.image_id)
            return [image] if image else [], _EXACT
        doubtful: list[_Image] = []
        for name in statement.names:
            found = [paths[name] for i, paths in self._by_path.items() if name in paths and i in allowed]
            strength = _EXACT
            if not found:
                found, strength = self._loosely(name, allowed)
            if not found and (plain := _LABEL_STUDIO.sub("", _ROBOFLOW.sub(r".\1", name))) != name:
                found, strength = self._loosely(name := plain, allowed)
            if not found and "__" in name:
                found, strength = self._unflattened(name.rpartition("/")[2].split("__"), allowed)
            if len(found) == 1 and (not doubtful or _key(found[0]) == _key(doubtful[0])):
                return found, strength
            doubtful = doubtful or found
        return doubtful, 0

    @cached_property
    def _by_id(self) -> dict[int, _Image]:
        return {image.id: image for image in self._images}

    @cached_property
    def _by_path(self) -> dict[int, dict[str, _Image]]:
        """For each database."""
        by_path: dict[int, dict[str, _Image]] = defaultdict(dict)
        for image in self._images:
            by_path[image.database_id][image.path] = image
        return by_path

    @cached_property
    def _by_stem(self) -> dict[str, list[_Image]]:
        by_stem = defaultdict(list)
        for image in self._images:
            if not is_covered(image.path):
                by_stem[_key(image)].append(image)
        return by_stem

    def _loosely(self, path: str, allowed: Collection[int]) -> tuple[list[_Image], int]:
        """Whatever the case and suffix, one of the two paths must end with all of the other."""
        folder, _, name = path.rpartition("/")
        stem = _stem(name)
        images = self._by_stem.get(key := fold(stem))
        if not images:
            return [], 0
        suffix = name[len(stem) :]
        if len(images) == 1:
            database_id, own = images[0].database_id, images[0].path.rpartition("/")[0]
            depth = _shared_depth(own, self._roots[database_id], folder)
            found = images if depth >= 0 and database_id in allowed else []
        else:
            found, depth = self._descend(key, _upwards(folder), allowed)
            if 1 < len(found) < _MANY and len({fold(_stem(image.path)) for image in found}) == 1:
                found = [image for image in found if _stem(image.path).endswith(stem)] or found
                found = [image for image in found if image.path.lower().endswith(suffix.lower())] or found
        if not found:
            return [], 0
        return found, 1 + 3 * depth + found[0].path.endswith(name) + found[0].path.endswith(suffix)

    def _unflattened(self, parts: Sequence[str], allowed: Collection[int]) -> tuple[list[_Image], int]:
        """An export joins an image's folders to its name, after its database's if there are several."""
        named = [key for key in allowed if fold(self._names[key]) == fold(parts[0])]
        for path, among in (("/".join(parts[1:]), named), ("/".join(parts), allowed)):
            found, strength = self._loosely(path, among)
            if found := [image for image in found if fold(_stem(image.path)) == fold(_stem(path))]:
                return found, strength
        return [], 0

    def _candidate(self, image: _Image) -> _Candidate:
        own = _upwards(image.path.rpartition("/")[0])
        return _Candidate(image, own + self._roots[image.database_id], len(own))

    def _descend(
        self, key: str, folders: Sequence[str], allowed: Collection[int]
    ) -> tuple[list[_Image], int]:
        """`_shared_depth` for a stem that many images share, in a time that does not grow with their number."""
        if key not in self._branches:
            self._branches[key] = _Branch([self._candidate(image) for image in self._by_stem[key]], 0)
        trail = [self._branches[key]]
        for folder in folders:
            if folder not in trail[-1].children:
                break
            trail.append(trail[-1].children[folder])
        for branch in reversed(trail):
            for group in (branch.whole, branch.candidates if branch.depth == len(folders) else ()):
                fitting = (one.image for one in group if one.image.database_id in allowed)
                if found := list(islice(fitting, _MANY)):
                    return found, branch.depth
        return [], 0


def _key(image: _Image) -> str:
    return fold(image.path.rpartition("/")[2].rpartition(".")[0])
