"""An image that somebody else has labelled, drawn again without seeing their work."""

from collections.abc import Iterable

from annotator.editing.sheet import Sheet
from dataset.boxes import Mark, Region
from dataset.revisions import LABEL_VERDICTS, OPINION_NOTE, Revision, State, Verdict, in_force


class OpinionSheet(Sheet):
    """It shows only this person's own boxes, and what they say leaves the label as it is."""

    blind = True

    @property
    def settled(self) -> bool:
        own = self._own()
        return own is not None and own.verdict == Verdict.SECOND_OPINION

    def _own(self) -> Revision | None:
        """Their last word since the opinion was asked for."""
        for revision in reversed(in_force(self.history)):
            if revision.verdict == Verdict.OPINION_WANTED:
                break
            if revision.author == self.author and (
                revision.note == OPINION_NOTE or revision.verdict == Verdict.SECOND_OPINION
            ):
                return revision
        return None

    def _visible(self) -> list[Mark]:
        self.standing = self.standing._replace(state=State.TODO, marks=())
        own = self._own()
        return list(own.marks) if own else []

    def _say(
        self,
        title: str,
        verdict: Verdict,
        marks: Iterable[Mark] = (),
        regions: Iterable[Region] = (),
        merge: bool = False,
        note: str = "",
    ) -> None:
        verdict = Verdict.SECOND_OPINION if verdict in LABEL_VERDICTS else verdict
        super()._say(
            title, verdict, marks, regions, merge, OPINION_NOTE if verdict == Verdict.DRAFT else note
        )
