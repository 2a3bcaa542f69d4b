"""Which images go into an export, and why the others do not."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from operator import attrgetter

from dataset.boxes import REGIONS, Mark, Region
from dataset.contents import NOT_LABELS, Contents
from dataset.proposals import offered
from dataset.records import Database, Entry, Proposal, is_covered
from dataset.revisions import LABEL_STATES, State
from exports.items import Item
from exports.naming import copy_name, qualified, stems_of
from exports.options import FILE_FOR_EACH_IMAGE, ExportOptions

EXHAUSTIVE = ("coco", "voc", "yolo")
"""In these formats, whatever has no box is background."""

_BOX_ORDER = attrgetter("region", "box")
"""So that the order in which they were drawn leaves no trace."""


@dataclass
class Tally:
    boxes: int = 0
    negatives: int = 0
    proposals: int = 0
    missing: int = 0
    """Images that go out, though their files are not there to be read."""
    drafted: int = 0
    """Images with unconfirmed edits, which no export holds."""
    splits: Counter[str | None] = field(default_factory=Counter)
    """The images that go out."""
    left_out: Counter[str] = field(default_factory=Counter)
    """By reason."""


class Choice:
    def __init__(self, contents: Contents, moved: Mapping[int, str], options: ExportOptions) -> None:
        self._moved, self._options = moved, options
        self._databases = {database.id: database for database in contents.databases}
        self.regions = {
            database.id: tuple(region for region in options.regions if contents.has_box(database, region))
            for database in contents.databases
        }
        """Those that are part of each database, by its id."""
        # Stems depend on every image, so that they stay the same as more are labelled, and from split to split.
        named = options.reads_images or options.format in FILE_FOR_EACH_IMAGE
        self._stems = stems_of(contents.places(), self._databases) if named else {}

    def items(self, entries: Iterable[Entry], tally: Tally) -> Iterator[Item]:
        """Those that go out. Each entry is counted in the tally as it passes."""
        options, databases = self._options, self._databases
        for entry in entries:
            image = entry.image
            if options.splits and image.split not in options.splits:
                continue
            tally.drafted += entry.drafted
            database = databases[image.database_id]
            content = _content(entry, database, self.regions[database.id], options)
            if image.problem and (options.reads_images or not image.width or is_covered(image.path)):
                tally.left_out["whose file is missing or cannot be read"] += 1
            elif isinstance(content, str):
                tally.left_out[content] += 1
            elif options.format == "crops" and not content[0]:
                tally.left_out["with no box to crop"] += 1
            else:
                marks, regions, proposal = content
                tally.splits[image.split] += 1
                tally.missing += bool(image.problem)
                tally.boxes += len(marks)
                tally.proposals += proposal is not None
                tally.negatives += not marks and proposal is None
                stem, found_at = self._stems.get(image.id, ""), self._moved.get(image.id, image.path)
                file_name = copy_name(image, stem) if options.images else qualified(image, databases)
                yield Item(image, database, marks, regions, proposal, stem, file_name, found_at)


def _content(
    entry: Entry, database: Database, in_use: tuple[Region, ...], options: ExportOptions
) -> tuple[tuple[Mark, ...], tuple[Region, ...], Proposal | None] | str:
    """Its marks, their regions and their proposal, or why it stays out."""
    exhaustive = options.format in EXHAUSTIVE
    if entry.state in LABEL_STATES:
        marks, done = tuple(sorted(entry.marks, key=_BOX_ORDER)), entry.regions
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
    return NOT_LABELS[entry.state]
