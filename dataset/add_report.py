"""What adding a folder did."""

from collections import Counter
from dataclasses import dataclass, field

from dataset.layouts import Layout
from dataset.records import Database
from dataset.words import counted


@dataclass
class AddReport:
    database: Database
    layout: Layout | None
    new: int = 0
    moved: int = 0
    changed: int = 0
    missing: int = 0
    left_alone: int = 0
    """Images that this machine lacks, or has otherwise, and that stay as they are for the others on a server."""
    forgotten: int = 0
    relinked: bool = False
    total: int = 0
    subjects: int = 0
    without_subject: int = 0
    unreadable: list[tuple[str, str]] = field(default_factory=list)
    """Paths and reasons."""
    foreign: Counter[str] = field(default_factory=Counter)
    """Pictures of kinds that are not read, by suffix."""

    def summary(self) -> list[str]:
        counts = {"new": self.new, "moved": self.moved, "changed": self.changed, "missing": self.missing}
        counts |= {"unreadable": len(self.unreadable), "of forgotten subjects left out": self.forgotten}
        news = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count) or "nothing new"
        lines = [f"{self.database.name}: {counted(self.total, 'image')} ({news})."]
        if self.relinked:
            lines.insert(0, f"{self.database.name} is now at {self.database.root}.")
        if self.left_alone:
            lines.append(
                f"This machine lacks {counted(self.left_alone, 'image')}, or has other files for them, so they stay "
                "as they are for everyone; if its folder is the one that counts, run ocubox add with --whole."
            )
        if self.foreign:
            kinds = ", ".join(f"{count:,} {suffix}" for suffix, count in self.foreign.most_common())
            lines.append(
                f"Passed over pictures of other kinds: {kinds}. To add them, save them as PNG or JPEG."
            )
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
