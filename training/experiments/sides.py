"""Making a split in which no subject is on two sides."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

from dataset.records import Entry, Split


def one_side_each(parts: Sequence[Sequence[Entry]]) -> tuple[list[list[Entry]], int]:
    """The same parts, and how many subjects had to be given one side. A subject's name may mean one person in
    several databases, so it counts as one. Those that the split has on several sides are dealt out afresh, in a
    way that keeps each part's sides near their sizes. The others stay where they are."""
    sides: dict[Hashable, set[str | None]] = defaultdict(set)
    for entry in (entry for part in parts for entry in part):
        if entry.image.subject:
            sides[entry.image.subject].add(entry.image.split)
    torn: dict[Hashable, Counter[int]] = {name: Counter() for name, seen in sides.items() if len(seen) > 1}
    wanted, have = Counter[tuple[int, str | None]](), Counter[tuple[int, str | None]]()
    for number, part in enumerate(parts):
        for entry in part:
            wanted[number, entry.image.split] += 1
            if entry.image.subject in torn:
                torn[entry.image.subject][number] += 1
            else:
                have[number, entry.image.split] += 1

    def need(images: Counter[int], side: str) -> float:
        """How empty the side still is, in the parts where these images are."""
        return sum(
            n * (1 - have[part, side] / wanted[part, side] if wanted[part, side] else -1)
            for part, n in images.items()
        )

    dealt = {}
    for name, images in sorted(torn.items(), key=lambda pair: (-pair[1].total(), str(pair[0]))):
        side = dealt[name] = max(Split, key=lambda side: need(images, side)).value
        have.update({(part, side): count for part, count in images.items()})

    def moved(entry: Entry) -> Entry:
        side = dealt.get(entry.image.subject)
        return entry._replace(image=entry.image._replace(split=side)) if side else entry

    return [list(map(moved, part)) for part in parts], len(dealt)
