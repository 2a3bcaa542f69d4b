"""What an import did, or would do."""

from collections import Counter
from dataclasses import dataclass, field

from dataset.boxes import Region
from dataset.words import counted
from exports.classes import describe_unmapped


@dataclass
class ImportReport:
    format: str
    preview: bool
    notes: list[str]
    listed: int = 0
    """Images that the files speak of."""
    labelled: int = 0
    """Images whose label changes, with their boxes and how many of them have none."""
    boxes: int = 0
    negatives: int = 0
    proposals: int = 0
    unchanged: int = 0
    kept: int = 0
    """Images where work done in the app differs, and stays."""
    replaced: int = 0
    """Images where it differs, and goes into the history."""
    overwritten: int = 0
    """Images where an earlier import differs, and goes into the history."""
    not_emptied: int = 0
    """Images that are listed with no box, and keep those that they have."""
    silent: int = 0
    """Images that are listed with nothing to import."""
    subjects: int = 0
    splits: int = 0
    classes: dict[str, Region | None] = field(default_factory=dict)
    """Each class that the files name, with the region that it was taken for."""
    unmapped: Counter[str] = field(default_factory=Counter)
    unmatched: list[str] = field(default_factory=list)
    ambiguous: list[str] = field(default_factory=list)
    misfits: list[str] = field(default_factory=list)
    repaired: list[str] = field(default_factory=list)
    split_conflicts: list[str] = field(default_factory=list)

    @property
    def changes_anything(self) -> bool:
        return any((self.labelled, self.proposals, self.subjects, self.splits))

    def summary(self) -> list[str]:
        verb = "Would import" if self.preview else "Imported"
        lines = [
            f"Read {counted(self.listed, 'image')} as {self.format}.",
            *self.notes,
            f"{verb} labels for {counted(self.labelled, 'image')}, with {counted(self.boxes, 'box')}.",
        ]
        counts = {
            "Negatives, listed with no box": self.negatives,
            "Proposals, since they have scores": self.proposals,
            "Unchanged": self.unchanged,
            "Made in the app, and so kept": self.kept,
            "Made in the app and replaced, but still in the history": self.replaced,
            "Imported before and replaced, but still in the history": self.overwritten,
            "Listed with no box, but keeping those that they have": self.not_emptied,
            "Listed with no usable box": self.silent,
            "Subjects set": self.subjects,
            "Splits set": self.splits,
        }
        lines += [f"{what}: {count:,}." for what, count in counts.items() if count]
        if self.unmapped:
            lines.append(f"Unmapped classes: {describe_unmapped(self.unmapped)}.")
        lines += [
            f"{what}: {len(cases):,}, such as {cases[0]}."
            for what, cases in self._problems().items()
            if cases
        ]
        return [*lines, "This is a preview: nothing was written."] if self.preview else lines

    def problems(self) -> list[str]:
        """One line for each case that the summary only counts."""
        return [f"{what}: {case}" for what, cases in self._problems().items() for case in cases]

    def _problems(self) -> dict[str, list[str]]:
        return {
            "Unmatched images": self.unmatched,
            "Ambiguous and left out": self.ambiguous,
            "Left out for not fitting their image": self.misfits,
            "Repaired boxes": self.repaired,
            "Split conflicts, not moved": self.split_conflicts,
        }
