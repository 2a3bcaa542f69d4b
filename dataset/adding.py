"""Adding a folder as a database, and adding it again to pick up what changed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import delete, distinct, func, insert, select

from dataset import entries, labels
from dataset.boxes import REGIONS, Region
from dataset.databases import create_database, list_databases, update_database, usable_name
from dataset.errors import OcuboxError
from dataset.forgetting import Forgotten
from dataset.inspection import FileFacts, inspect_files, stamp_of, storable
from dataset.layouts import Layout, Traits, parse_layout, recognise
from dataset.parallel import map_chunks
from dataset.progress import Progress, quiet
from dataset.records import MISSING, Database
from dataset.scan import SUFFIXES, walk_images
from dataset.schema import images
from dataset.store import HANDOUT, Store, batches
from dataset.words import counted

_SAMPLE = 200  # paths from which a layout is recognised
_FIRST_BATCH, _BATCH = 24, 500  # the first is small so that labelling can start at once


@dataclass
class AddReport:
    database: Database
    layout: Layout | None
    new: int = 0
    moved: int = 0
    changed: int = 0
    missing: int = 0
    forgotten: int = 0
    total: int = 0
    subjects: int = 0
    without_subject: int = 0
    unreadable: list[tuple[str, str]] = field(default_factory=list)
    """Paths and reasons."""

    def summary(self) -> list[str]:
        counts = {"new": self.new, "moved": self.moved, "changed": self.changed, "missing": self.missing}
        counts |= {"unreadable": len(self.unreadable), "of forgotten subjects left out": self.forgotten}
        news = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count) or "nothing new"
        lines = [f"{self.database.name}: {counted(self.total, 'image')} ({news})."]
        if self.layout:
            guess = f"; {self.layout.inferred}" if self.layout.inferred else ""
            lines.append(f"Layout {self.layout.name}: {counted(self.subjects, 'subject')}{guess}.")
        if self.without_subject:
            lines.append(
                f"The subject of {counted(self.without_subject, 'image')} is unknown, so a split cannot keep a "
                "person on one side; give a layout, such as {subject}_{side}_*.png, or import a CSV with a "
                "subject column."
            )
        return lines


class _Known(NamedTuple):
    id: int
    hash: str
    stamp: str
    problem: str | None


def sample_paths(folder: Path) -> list[str]:
    """The folder's first images. A folder that has none is refused."""
    if not folder.is_dir():
        raise OcuboxError(f"{folder} is not a folder; check the path, and that its drive is plugged in.")
    if (name := storable(str(folder.resolve()))) != str(folder.resolve()):
        raise OcuboxError(f"The path {name} is not valid Unicode; rename its folders.")
    if paths := list(islice(walk_images(folder), _SAMPLE)):
        return paths
    raise OcuboxError(f"There are no images in {folder}; Ocubox reads {' '.join(sorted(SUFFIXES))} files.")


def add_folder(
    store: Store,
    folder: Path,
    name: str | None = None,
    *,
    spectrum: str | None = None,
    layout: str | None = None,
    regions: Sequence[Region] | None = None,
    progress: Progress = quiet,
) -> AddReport:
    """Images are stored in batches as they are read, so others can use them at once and a stopped scan goes on
    from where it was. What is not given stays as it was."""
    if store.setting(HANDOUT):
        raise OcuboxError(
            f"{store.folder} is a hand-out, so its images are fixed; add to the lead's project."
        )
    root = folder.resolve()
    sample = sample_paths(root)
    chosen = parse_layout(layout) if layout else None
    with store.write():
        database = _database_for(store, root, name)
        if not chosen:
            chosen = parse_layout(database.layout) if database.layout else recognise(root, sample)
        given = {"layout": chosen and chosen.name, "spectrum": spectrum, "regions": regions}
        updated = update_database(store, database, **{key: value for key, value in given.items() if value})
        scan = _Scan(store, AddReport(updated, chosen))
        if (updated.layout, updated.spectrum) != (database.layout, database.spectrum):
            scan.read_traits_again()
    return scan.run(progress)


def _database_for(store: Store, root: Path, name: str | None) -> Database:
    existing = list_databases(store)
    for database in existing:
        if database.lies_at(root):
            if name not in (None, database.name):
                raise OcuboxError(
                    f"{root} is the database '{database.name}' already; rename that, or give no name."
                )
            return database
    wanted = name or usable_name(root.name) or "images"
    for database in existing:
        if database.name == wanted and (name or not database.root.is_dir()):
            raise OcuboxError(
                f"The database '{wanted}' is at {database.root}; if it has moved, relink it, "
                "and if this is another, give it another name."
            )
    if not name and any(database.name.casefold() == wanted.casefold() for database in existing):
        wanted = usable_name(f"{root.parent.name}-{wanted}")
    return create_database(store, wanted, root, REGIONS)


class _Scan:
    """Compares a database's folder with what the store knows of it. Labels follow an image's content."""

    def __init__(self, store: Store, report: AddReport) -> None:
        self.store, self.report, self.database = store, report, report.database
        self.ours = images.c.database_id == self.database.id
        with store.read() as connection:
            query = select(images.c.path, *(images.c[name] for name in _Known._fields)).where(self.ours)
            self.unmatched = {path: _Known(*facts) for path, *facts in connection.execute(query)}
        """Known images whose content has not been seen at their path."""

    def read_traits_again(self) -> None:
        for entry_batch in batches(
            entries.iterate(self.store, entries.Selection(databases=(self.database.id,)))
        ):
            changes = []
            for image in (entry.image for entry in entry_batch):
                traits = self._traits(image.path)._asdict()
                changes.append(
                    {"image_id": image.id} | {key: traits[key] or getattr(image, key) for key in traits}
                )
            entries.update_images(self.store, changes)

    def run(self, progress: Progress) -> AddReport:
        hashes = {known.hash for known in self.unmatched.values() if known.hash}
        unsettled: list[FileFacts] = []
        paths = self._paths_to_read(progress)
        chunks = chain([list(islice(paths, _FIRST_BATCH))], batches(paths, _BATCH))
        for found in map_chunks(partial(inspect_files, self.database.root), chunks):
            new: list[FileFacts] = []
            same = []
            for facts in found:
                if facts.problem:
                    self.report.unreadable.append((facts.path, facts.problem))
                known = self.unmatched.get(facts.path)
                if known and (facts.hash == known.hash or facts.problem):
                    same.append({"image_id": known.id, "stamp": facts.stamp, "problem": facts.problem})
                    del self.unmatched[facts.path]
                else:
                    (unsettled if known or facts.hash in hashes else new).append(facts)
            with self.store.write():
                entries.update_images(self.store, same)
                self._insert(new)
            progress("Reading images", self.report.total, 0)
        with self.store.write():
            self._settle(unsettled)
        return self._counted()

    def _paths_to_read(self, progress: Progress) -> Iterator[str]:
        for path in walk_images(self.database.root, lambda *problem: self.report.unreadable.append(problem)):
            self.report.total += 1
            known = self.unmatched.get(path)
            if known and not known.problem and known.stamp == stamp_of(self.database.root / path):
                del self.unmatched[path]
                if self.report.total % _BATCH == 0:
                    progress("Reading images", self.report.total, 0)
            else:
                yield path

    def _settle(self, unsettled: list[FileFacts]) -> None:
        """Tell moved files from changed, new and missing ones, which takes having seen the whole folder."""
        paths_by_hash = defaultdict(list)
        for path, known in self.unmatched.items():
            paths_by_hash[known.hash].append(path)
        moves: dict[str, FileFacts] = {}
        rest = []
        for facts in unsettled:
            if candidates := paths_by_hash.get(facts.hash):
                name = facts.path.rpartition("/")[2]
                source = max(candidates, key=lambda path: path.rpartition("/")[2] == name)
                candidates.remove(source)
                moves[source] = facts
            else:
                rest.append(facts)
        moved = [(self.unmatched.pop(source), facts) for source, facts in moves.items()]
        # An image that another was moved over keeps its labels, under a path that says so.
        covered = [
            (facts.path, self.unmatched.pop(facts.path)) for _, facts in moved if facts.path in self.unmatched
        ]
        changed = [(self.unmatched.pop(facts.path), facts) for facts in rest if facts.path in self.unmatched]
        gone = [*covered, *self.unmatched.items()]

        update = partial(entries.update_images, self.store)
        update([{"image_id": known.id, "path": f"{path} (replaced {known.id})"} for path, known in covered])
        update(
            [{"image_id": known.id, "path": f"//{known.id}"} for known, _ in moved]
        )  # frees paths for swaps
        update([{"image_id": known.id, **facts._asdict()} for known, facts in moved + changed])
        named = [(known, self._traits(facts.path)) for known, facts in moved]
        update([{"image_id": known.id, **traits._asdict()} for known, traits in named if traits.subject])
        update(
            [
                {"image_id": known.id, "proposal": None, "confidence": None, "model": None}
                for known, _ in changed
            ]
        )
        update([{"image_id": known.id, "problem": MISSING} for _, known in gone if known.hash])
        labels.refresh(self.store, [known.id for known, _ in changed])
        with self.store.write() as connection:
            for ids in batches(
                known.id for _, known in gone if not known.hash
            ):  # never readable, so never labelled
                connection.execute(delete(images).where(images.c.id.in_(ids)))
        taken = {facts.path for _, facts in changed}
        self._insert(facts for facts in rest if facts.path not in taken)
        self.report.moved, self.report.changed = len(moved), len(changed)
        self.report.missing = sum(bool(known.hash) for _, known in gone)

    def _insert(self, found: Iterable[FileFacts]) -> None:
        """Since this scan began, a subject may have been forgotten, and another scan may have added images."""
        with self.store.write() as connection:
            forgotten = Forgotten(self.store)
            for batch in batches(found):
                named = images.c.path.in_([facts.path for facts in batch])
                there = set(connection.scalars(select(images.c.path).where(self.ours, named)))
                rows: list[dict[str, Any]] = []
                for facts in batch:
                    traits = self._traits(facts.path)
                    if forgotten.covers(self.database, traits.subject, facts.hash):
                        self.report.forgotten += 1
                    elif facts.path not in there:
                        rows.append({"database_id": self.database.id, **facts._asdict(), **traits._asdict()})
                        self.report.new += not facts.problem
                if rows:
                    connection.execute(insert(images), rows)

    def _traits(self, path: str) -> Traits:
        traits = (self.report.layout and self.report.layout.read(self.database.root, path)) or Traits()
        return traits._replace(spectrum=self.database.spectrum) if self.database.spectrum else traits

    def _counted(self) -> AddReport:
        query = select(func.count(), func.count(images.c.subject), func.count(distinct(images.c.subject)))
        with self.store.read() as connection:
            total, named, subjects = connection.execute(
                query.where(self.ours, images.c.problem.is_(None))
            ).one()
        self.report.total, self.report.subjects, self.report.without_subject = total, subjects, total - named
        return self.report
