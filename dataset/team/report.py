"""What a lead wants to know of the team, for the app and the command line alike."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from dataset import entries
from dataset.cancelling import doing
from dataset.records import Database
from dataset.revisions import AGREEMENT_IOU
from dataset.store import Store
from dataset.team.conflicts import IN_CONFLICT
from dataset.team.opinions import PageErrors, PairAgreement, compare_opinions
from dataset.team.volunteers import Volunteer, list_volunteers
from dataset.words import counted

VOLUNTEER_HEADER = ("Volunteer", "Labelled", "Second opinions", "Images an hour", "Still handed out")
AGREEMENT_HEADER = ("Database", "Pair", "Region", "Images", "Mean IoU", f"Agree at {AGREEMENT_IOU}")


class TeamReport(NamedTuple):
    volunteers: list[Volunteer]
    agreement: list[PairAgreement]
    page_errors: list[PageErrors]
    opinions_wanted: int
    conflicts: int

    def facts(self) -> dict[str, Any]:
        return {
            key: [row._asdict() for row in value] if isinstance(value, list) else value
            for key, value in self._asdict().items()
        }

    def volunteer_rows(self) -> list[list[str]]:
        return [
            [name, f"{labelled:,}", f"{opinions:,}", "" if pace is None else f"{pace:,.0f}", f"{out:,}"]
            for name, labelled, opinions, pace, out in self.volunteers
        ]

    def agreement_rows(self) -> list[list[str]]:
        return [
            [database, " and ".join(names), region, f"{images:,}", f"{iou:.3f}", f"{agreed:.0%}"]
            for database, names, region, images, iou, agreed in self.agreement
        ]

    def notes(self) -> list[str]:
        lines = [errors.summary() for errors in self.page_errors]
        if self.opinions_wanted:
            lines.append(f"A second opinion is still wanted on {counted(self.opinions_wanted, 'image')}.")
        elif not self.agreement:
            lines.append("To measure agreement, ask for second opinions.")
        return [
            *lines,
            f"People disagree on {counted(self.conflicts, 'image')}." if self.conflicts else "No conflicts.",
        ]


@doing("Counting")
def report_on_team(store: Store, databases: Sequence[Database]) -> TeamReport:
    ids = tuple(database.id for database in databases)
    with store.read():
        return TeamReport(
            list_volunteers(store, databases),
            *compare_opinions(store, databases),
            entries.count(store, entries.Selection(ids, asking=True)),
            entries.count(store, entries.Selection(ids, IN_CONFLICT.states)),
        )
