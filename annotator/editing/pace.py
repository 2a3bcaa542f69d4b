"""How fast a person is working."""

from collections import deque

_BREAK_SECONDS = 90
_FEWEST_STEPS, _MOST_STEPS = 3, 40


class Pace:
    def __init__(self) -> None:
        self._last: float | None = None
        self._gaps: deque[float] = deque(maxlen=_MOST_STEPS)

    def note(self, now: float) -> None:
        """An image was finished. A break does not count as work."""
        if self._last is not None and 0 < now - self._last < _BREAK_SECONDS:
            self._gaps.append(now - self._last)
        self._last = now

    @property
    def per_minute(self) -> float | None:
        return 60 * len(self._gaps) / sum(self._gaps) if len(self._gaps) >= _FEWEST_STEPS else None
