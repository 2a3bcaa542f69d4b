"""Images decoded ahead of need, off the UI thread, at the very size at which they will be painted."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PySide6.QtGui import QImage

from annotator.painting import lift_contrast, to_qimage
from dataset.boxes import Size
from dataset.errors import ChangedImage, OcuboxError, UnreadableImage
from dataset.images import load_image
from dataset.records import Image


class FrameRequest(NamedTuple):
    root: Path
    image: Image
    size: Size
    """In pixels of the screen."""
    lifted: bool


Frame = QImage | OcuboxError


class FolderGone(OcuboxError):
    def __init__(self, root: Path) -> None:
        super().__init__(
            f"The image folder {root} is not there. Plug in its drive, or choose File > Find a moved folder. "
            "No label is lost."
        )


class Frames:
    """Holds only what was last asked for. A drive that hangs stops its thread, and nothing else."""

    def __init__(self, arrived: Callable[[], object]) -> None:
        """`arrived` is called on the decoding thread."""
        self._arrived = arrived
        self._lock = threading.Lock()
        self._wanted: Sequence[FrameRequest] = ()
        self._frames: dict[FrameRequest, Frame] = {}
        self._working = False

    def get(self, request: FrameRequest) -> Frame | None:
        return self._frames.get(request)

    def want(self, requests: Sequence[FrameRequest], retry: bool = False) -> None:
        """The most urgent first. With `retry`, what failed is read again."""
        with self._lock:
            self._wanted = requests
            self._frames = {
                request: frame
                for request, frame in self._frames.items()
                if request in requests and not (retry and isinstance(frame, OcuboxError))
            }
            if self._working or all(request in self._frames for request in requests):
                return
            self._working = True
        threading.Thread(target=self._work, name="frames", daemon=True).start()

    def _work(self) -> None:
        while True:
            with self._lock:
                request = next((each for each in self._wanted if each not in self._frames), None)
                if request is None:
                    self._working = False
                    return
            try:
                frame: Frame = to_qimage(_pixels(request))
            except UnreadableImage as error:
                frame = error if _holds_files(request.root) else FolderGone(request.root)
            except (cv2.error, MemoryError):
                frame = UnreadableImage(request.image.path, "there is too little memory to show it")
            with self._lock:
                self._frames[request] = frame
            self._arrived()


def _pixels(request: FrameRequest) -> np.ndarray:
    file = request.root / request.image.path
    pixels, size = load_image(file, at_least=max(request.size))
    if size != request.image.size:
        raise ChangedImage(file)
    if request.lifted:
        pixels = lift_contrast(pixels)
    # Linear interpolation is far quicker, and skips no pixel down to half size.
    way = cv2.INTER_AREA if pixels.shape[1] > 2 * request.size[0] else cv2.INTER_LINEAR
    return cv2.resize(pixels, request.size, interpolation=way)


def _holds_files(root: Path) -> bool:
    """An unplugged drive can leave its empty mount point behind."""
    try:
        return any(root.iterdir())
    except OSError:
        return False
