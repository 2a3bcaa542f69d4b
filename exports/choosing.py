"""Which images go into an export, and why the others do not."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

from dataset.boxes import REGIONS, Mark, Region
from dataset.proposals import offered
from dataset.records import Database, Entry, Proposal
from dataset.revisions import LABEL_STATES, State
from exports.items import Item
from exports.naming import copy_name, qualified, stems_of
from exports.options import ExportOptions

EXHAUSTIVE = ("coco", "voc", "yolo")
"""In these formats, whatever has no box is background."""

_PLACE = attrgetter("region", "box")
"""Orders boxes, so that the order in which they were drawn leaves no trace."""
_NOT_LABELS = {
    State.TODO: "not labelled yet",
    State.UNUSABLE: "marked unusable",
    State.CONFLICT: "with a conflict that nobody has settled",
    State.CHANGED: "whose file changed after it was labelled",
}


class Choice(NamedTuple):
    items: list[Item]
    regions: dict[int, tuple[Region, ...]]
    """Those that are part of each database, by its id."""
    left_out: Counter[str]
    """By reason."""
    drafted: int
    """Images with unconfirmed edits, which no export holds."""


def choose(
    databases: Mapping[int, Database],
    entries: Sequence[Entry],
    moved: Mapping[int, str],
    options: ExportOptions,
) -> Choice:
    regions = _regions_in_use(databases, entries, options.regions)
    needs_files = options.images or options.format == "crops"
    # Stems depend on every image, so that they stay the same as more are labelled, and from split to split.
    named = needs_files or options.format in ("voc", "yolo")
    stems = stems_of([entry.image for entry in entries], databases) if named else defaultdict(str)
    items, drafted = [], 0
    left_out: Counter[str] = Counter()
    for entry in entries:
        image = entry.image
        if options.splits and image.split not in options.splits:
            continue
        drafted += entry.drafted
        database = databases[image.database_id]
        content = _content(entry, database, regions[database.id], options)
        if image.problem and (needs_files or not image.width):
            left_out["whose file is missing or cannot be read"] += 1
        elif isinstance(content, str):
            left_out[content] += 1
        elif options.format == "crops" and not content[0]:
            left_out["with no box to crop"] += 1
        else:
            stem = stems[image.id]
            file_name = copy_name(image, stem) if options.images else qualified(image, databases)
            items.append(Item(image, database, *content, stem, file_name, moved.get(image.id, image.path)))
    return Choice(items, regions, left_out, drafted)


def _regions_in_use(
    databases: Mapping[int, Database], entries: Sequence[Entry], wanted: Sequence[Region]
) -> dict[int, tuple[Region, ...]]:
    used = {
        (entry.image.database_id, mark.region)
        for entry in entries
        if entry.state in LABEL_STATES
        for mark in entry.marks
    }
    return {i: tuple(region for region in wanted if (i, region) in used) for i in databases}


def _content(
    entry: Entry, database: Database, in_use: tuple[Region, ...], options: ExportOptions
) -> tuple[tuple[Mark, ...], tuple[Region, ...], Proposal | None] | str:
    """Its marks, their regions and their proposal, or why it stays out."""
    exhaustive = options.format in EXHAUSTIVE
    if entry.state in LABEL_STATES:
        marks, done = tuple(sorted(entry.marks, key=_PLACE)), entry.regions
        if options.regions != REGIONS:
            marks = tuple(mark for mark in marks if mark.region in options.regions)
            done = tuple(region for region in done if region in options.regions)
        if done != REGIONS and (exhaustive or not marks):
            for region in in_use if done else options.regions:
                if region not in done:
                    return f"with the {region} box not done yet"
        return marks, done, None
    if options.proposals and entry.proposal and entry.state in (State.TODO, State.CHANGED):
        regions = (exhaustive and in_use) or options.regions
        proposed = [mark for mark in offered(entry, database) if mark.region in regions]
        return tuple(proposed), regions, entry.proposal
    return _NOT_LABELS[entry.state]
