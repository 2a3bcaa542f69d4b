"""Bringing what the store knows of a database in line with its folder. Labels follow an image's content."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import chain, islice
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, delete, distinct, func, insert, select

from dataset import entries, labels
from dataset.add_report import AddReport
from dataset.batching import batches
from dataset.forgetting import Forgotten
from dataset.inspection import FileFacts, inspect_files, stamp_of, storable
from dataset.layouts import Traits
from dataset.parallel import map_chunks
from dataset.progress import Progress
from dataset.records import MISSING, covered_path
from dataset.schema import images
from dataset.store import Store, execute_many

_FIRST_BATCH, _BATCH = 24, 500  # the first is small so that labelling can start at once
_NEW_COLUMNS = ("database_id", *FileFacts._fields, *Traits._fields)


class _Known(NamedTuple):
    id: int
    path: str
    hash: str
    stamp: str
    problem: str | None


class _Changes(NamedTuple):
    moved: list[tuple[_Known, FileFacts]]
    changed: list[tuple[_Known, FileFacts]]
    covered: list[_Known]
    """Another image was moved over them."""
    absent: list[_Known]
    new: list[FileFacts]


class Comparison:
    def __init__(self, store: Store, report: AddReport) -> None:
        self.store, self.report, self.database = store, report, report.database
        self.ours = images.c.database_id == self.database.id
        with store.read() as connection:
            self.unmatched = set(connection.scalars(select(images.c.id).where(self.ours)))
        """The ids of the known images whose content has not been seen at their path."""
        self.last_known = max(self.unmatched, default=0)
        self.walked = 0

    def read_traits_again(self, keys: Sequence[str]) -> None:
        for batch in batches(entries.iterate(self.store, entries.Selection(databases=(self.database.id,)))):
            changes = []
            for image in (entry.image for entry in batch):
                traits = self._traits(image.path)._asdict()
                changes.append(
                    {"image_id": image.id} | {key: traits[key] or getattr(image, key) for key in keys}
                )
            entries.update_images(self.store, changes)

    def run(self, paths: Iterator[str], whole: bool, progress: Progress) -> None:
        """Unless the folder is known to be `whole`, one that lacks any image changes none that the store has."""
        unsettled: list[FileFacts] = []
        damaged: list[tuple[_Known, FileFacts]] = []
        stale = self._stale(paths, progress) if self.unmatched else paths
        chunks = chain([list(islice(stale, _FIRST_BATCH))], batches(stale, _BATCH))
        for found in map_chunks(partial(inspect_files, self.database.root), chunks):
            known_at = self._known_at([facts.path for facts in found]) if self.last_known else {}
            new: list[FileFacts] = []
            same: list[tuple[_Known, FileFacts]] = []
            for facts in found:
                if facts.problem:
                    self.report.unreadable.append((facts.path, facts.problem))
                known = known_at.get(facts.path)
                if known and (facts.hash == known.hash or facts.problem):
                    (same if facts.hash == known.hash else damaged).append((known, facts))
                    self.unmatched.discard(known.id)
                else:
                    (unsettled if known or facts.hash in self._hashes else new).append(facts)
            with self.store.write():
                self._restamp(same)
                self._insert(new)
            self._tell(progress, len(found))
        with self.store.write():
            changes = _tell_apart(self._unmatched_images(), unsettled)
            lacking = sum(
                not known.problem for known in chain(changes.absent, (known for known, _ in damaged))
            )
            if lacking and not whole:
                self.report.left_alone = lacking + len(changes.moved + changes.changed) + len(changes.covered)
            else:
                self._restamp(damaged)
                self._apply(changes)
            self._insert(changes.new)
        self._count()

    @cached_property
    def _hashes(self) -> set[str]:
        """Of the images that were known at the start. A file that has one may have been moved."""
        query = select(images.c.hash).where(self.ours, images.c.id <= self.last_known, images.c.hash != "")
        with self.store.read() as connection:
            return set(connection.scalars(query))

    def _stale(self, paths: Iterator[str], progress: Progress) -> Iterator[str]:
        """Those whose file may not be what it was when it was last read."""
        for batch in batches(paths, _BATCH):
            known_at, unchanged = self._known_at(list(map(storable, batch))), 0
            for path in batch:
                known = known_at.get(path)
                if known and not known.problem and known.stamp == stamp_of(f"{self.database.root}/{path}"):
                    self.unmatched.discard(known.id)
                    unchanged += 1
                else:
                    yield path
            if unchanged:
                self._tell(progress, unchanged)

    def _tell(self, progress: Progress, more: int) -> None:
        self.walked += more
        progress("Reading images", self.walked, 0)

    def _known(self, *conditions: ColumnElement[bool]) -> dict[str, _Known]:
        query = select(*(images.c[name] for name in _Known._fields)).where(*conditions)
        with self.store.read() as connection:
            return {known.path: known for known in map(_Known._make, connection.execute(query).all())}

    def _known_at(self, paths: list[str]) -> dict[str, _Known]:
        return self._known(self.ours, images.c.path.in_(paths))

    def _unmatched_images(self) -> dict[str, _Known]:
        found: dict[str, _Known] = {}
        for ids in batches(sorted(self.unmatched)):
            found |= self._known(images.c.id.in_(ids))
        return found

    def _restamp(self, pairs: Iterable[tuple[_Known, FileFacts]]) -> None:
        entries.update_images(
            self.store,
            [
                {"image_id": known.id, "stamp": facts.stamp, "problem": facts.problem}
                for known, facts in pairs
            ],
        )

    def _apply(self, changes: _Changes) -> None:
        moved, changed, covered, absent, _ = changes
        gone = covered + absent
        update = partial(entries.update_images, self.store)
        update([{"image_id": known.id, "path": covered_path(known.path, known.id)} for known in covered])
        # Moved images give up their paths first, since two may have swapped them.
        update([{"image_id": known.id, "path": f"//{known.id}"} for known, _ in moved])
        update([{"image_id": known.id, **facts._asdict()} for known, facts in moved + changed])
        named = [(known, self._traits(facts.path)) for known, facts in moved]
        update([{"image_id": known.id, **traits._asdict()} for known, traits in named if traits.subject])
        no_proposal = dict.fromkeys(("proposal", "confidence", "model"))
        update([{"image_id": known.id, **no_proposal} for known, _ in changed])
        update([{"image_id": known.id, "problem": MISSING} for known in gone if known.hash])
        labels.refresh(self.store, [known.id for known, _ in changed])
        never_read = [known.id for known in gone if not known.hash]  # and so never labelled
        with self.store.write() as connection:
            for ids in batches(never_read):
                connection.execute(delete(images).where(images.c.id.in_(ids)))
        self.report.moved, self.report.changed = len(moved), len(changed)
        self.report.missing = len(gone) - len(never_read)

    def _insert(self, found: Iterable[FileFacts]) -> None:
        """Since this scan began, a subject may have been forgotten, and another scan may have added images."""
        with self.store.write() as connection:
            forgotten = Forgotten(self.store)
            for batch in batches(found):
                there = self._known_at([facts.path for facts in batch])
                rows: list[dict[str, Any]] = []
                for facts in batch:
                    traits = self._traits(facts.path)
                    if forgotten.covers(self.database, traits.subject, facts.hash):
                        self.report.forgotten += 1
                    elif facts.path not in there:
                        rows.append(dict(zip(_NEW_COLUMNS, (self.database.id, *facts, *traits), strict=True)))
                        self.report.new += not facts.problem
                execute_many(connection, insert(images), rows)

    def _traits(self, path: str) -> Traits:
        traits = (self.report.layout and self.report.layout.read(self.database.root, path)) or Traits()
        return traits._replace(spectrum=self.database.spectrum) if self.database.spectrum else traits

    def _count(self) -> None:
        query = select(func.count(), func.count(images.c.subject), func.count(distinct(images.c.subject)))
        with self.store.read() as connection:
            total, named, subjects = connection.execute(
                query.where(self.ours, images.c.problem.is_(None))
            ).one()
        self.report.total, self.report.subjects, self.report.without_subject = total, subjects, total - named


def _tell_apart(unmatched: Mapping[str, _Known], unsettled: Sequence[FileFacts]) -> _Changes:
    """Tell moved files from changed, new and missing ones, which takes having seen the whole folder."""
    left, rest = dict(unmatched), unsettled
    moved = []
    # Of several copies of one image, a file is taken for the one that had its name.
    for key in (lambda file: (file.hash, file.path.rpartition("/")[2]), lambda file: file.hash):
        sources = defaultdict(list)
        for known in reversed(left.values()):
            sources[key(known)].append(known.path)
        unmoved = []
        for facts in rest:
            if paths := sources.get(key(facts)):
                moved.append((left.pop(paths.pop()), facts))
            else:
                unmoved.append(facts)
        rest = unmoved
    covered = [left.pop(facts.path) for _, facts in moved if facts.path in left]
    new = [facts for facts in rest if facts.path not in left]
    changed = [(left.pop(facts.path), facts) for facts in rest if facts.path in left]
    return _Changes(moved, changed, covered, list(left.values()), new)
