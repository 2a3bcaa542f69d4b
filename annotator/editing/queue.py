"""The order in which a person meets images. It holds only those met so far, and the next few."""

from collections.abc import Collection, Iterable


class Queue:
    def __init__(self, ids: Iterable[int] = ()) -> None:
        self.ids = list(ids)
        self.at = 0
        """One past the last id at the end, or while more are being looked for."""
        self._met = 0

    @property
    def current(self) -> int | None:
        return self.ids[self.at] if self.at < len(self.ids) else None

    @property
    def previous(self) -> int | None:
        return self.ids[self.at - 1] if self.at else None

    @property
    def met(self) -> list[int]:
        """Up to the furthest that has been current. Their order is fixed, so that going back retraces it."""
        return self.ids[: self._fixed]

    @property
    def spare(self) -> int:
        """How many are still to be met."""
        return len(self.ids) - self._fixed

    def around(self, before: int, after: int) -> list[int]:
        return self.ids[max(0, self.at - before) : self.at + after + 1]

    def step(self, by: int) -> None:
        self._move(min(max(self.at + by, 0), len(self.ids)))

    def visit(self, image_id: int) -> None:
        """One that is not in the queue joins it here."""
        if image_id not in self.ids:
            self._met = self._fixed + 1
            self.ids.insert(self.at, image_id)
        self._move(self.ids.index(image_id))

    def set_ahead(self, ids: Iterable[int]) -> None:
        met = self.met
        known = set(met)
        self.ids = met + [image_id for image_id in ids if image_id not in known]

    def prepend(self, ids: Iterable[int]) -> None:
        known = set(self.ids)
        new = [image_id for image_id in ids if image_id not in known]
        self.ids, self.at, self._met = new + self.ids, self.at + len(new), self._fixed + len(new)

    def drop(self, gone: Collection[int]) -> None:
        self._met = sum(image_id not in gone for image_id in self.met)
        self.at = sum(image_id not in gone for image_id in self.ids[: self.at])
        self.ids = [image_id for image_id in self.ids if image_id not in gone]

    @property
    def _fixed(self) -> int:
        return min(len(self.ids), max(self._met, self.at + 1))

    def _move(self, to: int) -> None:
        self._met, self.at = self._fixed, to
