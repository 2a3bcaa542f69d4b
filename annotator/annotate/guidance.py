"""What to tell a person about the image in front of them."""

from typing import NamedTuple

from annotator.editing.opinion import OpinionSheet
from annotator.editing.placing import other_region
from annotator.editing.sheet import Sheet
from dataset.boxes import Region
from dataset.revisions import State


class Guidance(NamedTuple):
    state: str
    tone: str
    """A colour of the theme."""
    advice: str


_SETTLED = {
    State.LABELLED: ("Labelled", "good"),
    State.NO_EYE: ("No eye", "good"),
    State.UNUSABLE: ("Unusable", "bad"),
}
_STRANGE = {
    State.CONFLICT: (
        "Conflict",
        "People disagree here; see History. Fix these boxes, and press Enter to settle it.",
    ),
    State.CHANGED: (
        "Changed",
        "The file was replaced after it was labelled. Check the boxes and press Enter.",
    ),
}


def state_of(sheet: Sheet) -> tuple[str, str]:
    """A word and its tone."""
    standing = sheet.standing
    if standing.flagged:
        return "Flagged", "warning"
    if isinstance(sheet, OpinionSheet):
        return "Second opinion", "good" if sheet.settled else "accent"
    if sheet.settled:
        return _SETTLED[standing.state]
    if standing.draft:
        return "Edited", "warning"
    if standing.state in _STRANGE:
        return _STRANGE[standing.state][0], "bad"
    return ("Proposed", "accent") if any(mark.origin is None for mark in sheet.marks) else ("To do", "muted")


def guide(sheet: Sheet, expects_proposal: bool) -> Guidance:
    unflag = " F takes the flag off." if sheet.standing.flagged else ""
    return Guidance(*state_of(sheet), _advice(sheet, expects_proposal) + unflag)


def ask_again(sheet: Sheet, missing: Region) -> str:
    """Before a region is taken to be absent."""
    return f"{_lack(sheet, missing)} Drag one, or press Enter again if none can be seen."


def _lack(sheet: Sheet, missing: Region) -> str:
    if any(mark.region == missing for mark in sheet.marks):
        return f"One {other_region(missing)} box has no {missing} box that goes with it."
    return f"There is no {missing} box yet."


def _advice(sheet: Sheet, expects_proposal: bool) -> str:
    standing, opinion = sheet.standing, isinstance(sheet, OpinionSheet)
    if sheet.settled:
        return f"Saved by {sheet.author if opinion else standing.author}. Drag to change it."
    if standing.state in _STRANGE and not standing.draft:
        return _STRANGE[standing.state][1]
    if sheet.marks:
        if missing := sheet.missing:
            return f"{_lack(sheet, missing)} Drag one."
        if standing.draft:
            return "Press Enter when the boxes are right."
        return "Press Enter if the boxes are right. If not, drag an edge, or draw the box afresh."
    draw = "Drag a box around " + ", and one around ".join(
        f"the {region} region" for region in sheet.database.regions
    )
    draw = draw.replace("iris region", "iris")
    if sheet.blind:
        return f"{draw}. Nothing is proposed here, to check {'the team’s agreement' if opinion else 'the model'}."
    if sheet.entry.proposal and not sheet.entry.proposal.marks:
        return f"The model found no eye. Press N if there is none. Otherwise {draw[0].lower()}{draw[1:]}."
    return "Looking for the eye…" if expects_proposal and sheet.wants_proposal else f"{draw}."
