"""Names for exported files. Tools pair an image with its labels by stem, in flat folders, so every image needs a
stem of its own, even where the file system ignores case."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from dataset.listing import Place
from dataset.records import Database, Image, is_covered
from dataset.words import NOT_IN_NAMES
from exports.statements import fold

_LONGEST = 200
"""In bytes. Most file systems take 255, and suffixes need room."""
_RARELY_READ = (".pgm", ".ppm")


def qualified(image: Image | Place, databases: Mapping[int, Database]) -> str:
    """Its path, after its database's name if there are several."""
    return f"{databases[image.database_id].name}/{image.path}" if len(databases) > 1 else image.path


def stems_of(places: Iterable[Place], databases: Mapping[int, Database]) -> dict[int, str]:
    """By image id. In one flat database they are the images' own, and elsewhere folders join them with `__`."""
    ids, wanted = [], []
    for place in (place for place in places if not is_covered(place.path)):
        ids.append(place.id)
        wanted.append(qualified(place, databases).rpartition(".")[0].replace("/", "__"))
    return dict(zip(ids, distinct(wanted, ids), strict=True))


def copy_name(image: Image, stem: str) -> str:
    suffix = image.path[image.path.rindex(".") :]
    return stem + (".png" if suffix.lower() in _RARELY_READ else suffix)


def distinct(wanted: Sequence[str], numbers: Iterable[int]) -> list[str]:
    """Safe file names. Those that would clash get their number."""
    names = [NOT_IN_NAMES.sub("_", name).strip(" .") or "_" for name in wanted]
    names = [
        name if len(name) * 4 <= _LONGEST else name.encode()[-_LONGEST:].decode(errors="ignore")
        for name in names
    ]
    counts = Counter(map(fold, names))
    if len(counts) < len(names):
        for index, number in enumerate(numbers):
            if counts[fold(names[index])] > 1:
                while fold(names[index]) in counts:
                    names[index] += f"-{number}"
                counts[fold(names[index])] = 1
    return names
