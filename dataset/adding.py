"""Adding a folder as a database, and adding it again to pick up what changed."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, islice
from pathlib import Path

from dataset import search
from dataset.add_report import AddReport
from dataset.boxes import REGIONS, Region
from dataset.comparing import Comparison
from dataset.databases import create_database, list_databases, update_database, usable_name
from dataset.errors import OcuboxError
from dataset.inspection import storable
from dataset.layouts import Layout, Traits, parse_layout, recognise
from dataset.progress import Progress, quiet
from dataset.records import Database
from dataset.scan import SUFFIXES, has_images, walk_images
from dataset.store import HANDOUT, Store

_SAMPLE = 200  # paths from which a layout is recognised


def refuse_if_no_images(folder: Path) -> None:
    if not folder.is_dir():
        raise OcuboxError(f"{folder} is not a folder; check the path, and that its drive is plugged in.")
    if (name := storable(str(folder.resolve()))) != str(folder.resolve()):
        raise OcuboxError(f"The path {name} is not valid Unicode; rename its folders.")
    if not has_images(folder):
        raise OcuboxError(
            f"There are no images in {folder}; Ocubox reads {' '.join(sorted(SUFFIXES))} files."
        )


def sample_paths(folder: Path) -> list[str]:
    """The folder's first images. A folder that has none is refused."""
    refuse_if_no_images(folder)
    return list(islice(walk_images(folder), _SAMPLE))


def stored_layout(store: Store, folder: Path) -> Layout | None:
    """Of the database that this folder is already."""
    known = (database for database in list_databases(store) if database.layout and database.lies_at(folder))
    return next((parse_layout(database.layout or "") for database in known), None)


def add_folder(
    store: Store,
    folder: Path,
    name: str | None = None,
    *,
    spectrum: str | None = None,
    layout: str | None = None,
    regions: Sequence[Region] | None = None,
    whole: bool = False,
    progress: Progress = quiet,
) -> AddReport:
    """Images are stored in batches as they are read, so others can use them at once and a stopped scan goes on
    from where it was. What is not given stays as it was. On a server, each machine may have only a part of the
    folder: `whole` says that the images which this one lacks are gone."""
    if store.setting(HANDOUT):
        raise OcuboxError(
            f"{store.folder} is a hand-out, so its images are fixed; add to the lead's project."
        )
    root = folder.resolve()
    refuse_if_no_images(root)
    unreadable: list[tuple[str, str]] = []
    foreign: Counter[str] = Counter()
    paths = walk_images(root, lambda *problem: unreadable.append(problem), foreign)
    sample = list(islice(paths, _SAMPLE))
    chosen = parse_layout(layout) if layout else None
    with store.write():
        database = _database_for(store, root, name)
        chosen = chosen or stored_layout(store, root) or recognise(root, sample)
        given = {"layout": chosen and chosen.name, "spectrum": spectrum, "regions": regions}
        updated = update_database(store, database, **{key: value for key, value in given.items() if value})
        report = AddReport(updated, chosen, unreadable=unreadable, foreign=foreign)
        comparison = Comparison(store, report)
        if updated.layout != database.layout:
            comparison.read_traits_again(Traits._fields)
        elif updated.spectrum != database.spectrum:  # subjects that were imported stay
            comparison.read_traits_again(["spectrum"])
    comparison.run(chain(sample, paths), whole or not store.on_server, progress)
    search.catch_up(store)
    return report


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
