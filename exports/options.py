"""What a user chooses for an import or an export."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from dataset.boxes import REGIONS, Region
from dataset.errors import OcuboxError

EXPORT_FORMATS = ("coco", "voc", "yolo", "csv", "crops")
IMPORT_FORMATS = ("coco", "voc", "yolo", "csv", "labelme", "masks")
FILE_FOR_EACH_IMAGE = ("voc", "yolo")
FORMAT_TITLES = {
    "coco": "COCO",
    "voc": "Pascal VOC",
    "yolo": "YOLO",
    "csv": "CSV",
    "crops": "Crops, filed by subject",
    "labelme": "labelme",
    "masks": "Masks",
}


@dataclass(frozen=True)
class ExportOptions:
    format: str
    databases: tuple[str, ...] = ()
    """By name. None means all, and the same goes for splits."""
    splits: tuple[str, ...] = ()
    regions: tuple[Region, ...] = REGIONS
    release: str | None = None
    proposals: bool = False
    """Add proposals for the images that have no label."""
    images: bool = False
    """Add upright copies of the images."""

    @property
    def reads_images(self) -> bool:
        return self.images or self.format == "crops"


@dataclass(frozen=True)
class ImportOptions:
    format: str | None = None
    """None to recognise it."""
    databases: tuple[str, ...] = ()
    classes: Mapping[str, Region | None] = field(default_factory=dict)
    """The region that each foreign class stands for. None leaves it out."""
    replace: bool = False
    """Replace what people did in the app, too."""
    preview: bool = False
    skip_empty: bool = False
    """An image that the files list with no box has not been labelled yet."""
    voc_origin: int | None = None
    """The number of VOC's first pixel, 0 or 1. None to tell from the files."""


def parse_classes(pairs: Iterable[str]) -> dict[str, Region | None]:
    """From texts of the form THEIRS=OURS, where OURS is a region or "none"."""
    classes = {}
    for pair in pairs:
        theirs, _, ours = (part.strip() for part in pair.rpartition("="))
        if not theirs or ours.casefold() not in (*REGIONS, "none"):
            raise OcuboxError(f"'{pair}' does not map a class; write THEIRS=iris or THEIRS=periocular.")
        classes[theirs] = Region(ours.casefold()) if ours.casefold() in REGIONS else None
    return classes
