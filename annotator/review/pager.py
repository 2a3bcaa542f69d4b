"""Turning the pages: the next is made while a person looks at this one, and earlier ones come back on an undo."""

import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from annotator.editing.sheet import Sheet
from annotator.editing.undo import Step
from annotator.learning import offering
from annotator.review.crops import Crop, cut
from annotator.review.framing import holds
from annotator.review.page import Page, Tile
from annotator.review.sources import Item, Source, suits_a_page
from annotator.tasks import one_shot
from annotator.workspace import Workspace
from dataset import entries
from dataset.databases import list_databases
from dataset.errors import UnreadableImage
from dataset.listing import fetch_images
from dataset.parallel import in_threads
from dataset.revisions import Revision
from dataset.store import StoreBusy
from dataset.team import leases
from prefill.calibration import freshen

_MOST_PAST = 200
_RENEW_MILLISECONDS, _RETRY_MILLISECONDS = 60_000, 2000
_PAINT_SECONDS = 0.08  # a new page is painted first, and caught up well before Enter counts


class Pager(QObject):
    changed = Signal()

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self.source: Source | None = None
        self.page: Page | None = None
        """None while it is being made. One with no tiles is the end."""
        self.failure = ""
        self._past: deque[Page] = deque(maxlen=_MOST_PAST)
        self._coming: deque[Page] = deque()
        self._unreadable: set[int] = set()
        self._renewing = False
        self._leases = QTimer(self, interval=_RENEW_MILLISECONDS)
        self._leases.timeout.connect(self._keep_leases)
        self._leases.start()
        workspace.edited.connect(self._learn)
        workspace.returned.connect(self._catch_up)
        workspace.databases_changed.connect(self._catch_up)
        self._retry = one_shot(self, self._try_again, _RETRY_MILLISECONDS)
        for timer in (self._leases, self._retry):
            workspace.closing.connect(timer.stop)

    @property
    def has_past(self) -> bool:
        return bool(self._past)

    @property
    def outdated(self) -> bool:
        """The pre-fill has learnt about the images on screen since their page was made."""
        if not (self.page and self.source) or self.source.audits or self._renewing:
            return False
        now = {database.id: offering(database) for database in self._workspace.databases}
        then = (tile.sheet.database for tile in _untouched(self.page))
        return any(offering(database) != now.get(database.id) for database in then)

    def start(self, source: Source | None) -> None:
        if source != self.source:
            self._past.clear()
        self.source, self.page, self.failure = source, None, ""
        self._coming.clear()
        self._unreadable.clear()
        self._make()
        self.changed.emit()

    def start_over(self) -> None:
        """After bulk work, which may have removed or moved any image."""
        self._past.clear()
        self.start(self.source)

    def proposals_changed(self) -> None:
        """The page on screen stays as it is. The next is made again."""
        if self.source and not self.source.audits:
            self._coming = deque(page for page in self._coming if page.touched)
            self._make()
            self.changed.emit()

    def forward(self) -> None:
        self._leave(self._past.append)
        if self._coming and not self._coming[0].tiles:
            self._coming.clear()  # there may be more by now, such as the tiles that were not accepted
        self._show(self._coming.popleft() if self._coming else None)
        self._make()

    def look_again(self) -> None:
        """At the end, see whether more has come. The end stays on screen meanwhile."""
        self._make(at_end=True)

    def back(self) -> None:
        self._leave(self._coming.appendleft)
        self._show(self._past.pop())
        self._make()

    def follow(self, step: Step) -> bool:
        """Turn to the page on which something was undone or redone. False if that page is gone."""
        image_id = step.image_ids[0]
        for pages, turn in ((self._past, self.back), (self._coming, self.forward)):
            if any(image_id in page for page in pages):
                while not (self.page and image_id in self.page):
                    turn()
        return bool(self.page and image_id in self.page)

    def renew(self) -> None:
        """On request, give the tiles that nobody has touched the newest proposals. Those that now belong in the
        Annotate tab leave the page."""
        page = self.page
        if page is None:
            return
        old, self._renewing = _untouched(page), True

        def done(tiles: Sequence[Tile]) -> None:
            fresh, still = {tile.sheet.image.id: tile for tile in tiles}, _untouched(page)
            for tile in (tile for tile in old if tile in still):
                if new := fresh.get(tile.sheet.image.id):
                    tile.sheet, tile.crop, tile.problem = new.sheet, new.crop, new.problem
                else:
                    page.drop(tile)
            self._renewing = False
            if not page.tiles:
                for pages in (pages for pages in (self._past, self._coming) if page in pages):
                    pages.remove(page)
                if page is self.page:
                    self.forward()
            self.changed.emit()

        ids = [tile.sheet.image.id for tile in old]
        self._workspace.tasks.fetch((self, "renew"), lambda: self._renewed(ids), done, self._failed)
        self.changed.emit()

    def _leave(self, keep: Callable[[Page], None]) -> None:
        if self.page and self.page.tiles:
            self._unreadable |= {tile.sheet.image.id for tile in self.page.tiles if tile.problem}
            self.page.forget_pixels()
            keep(self.page)

    def _show(self, page: Page | None) -> None:
        self.page = page
        self._recut()
        self._catch_up()
        self.changed.emit()

    def _make(self, at_end: bool = False) -> None:
        """Start on the page that is wanted next, and drop one that is half made."""
        source, page = self.source, self.page
        if source is None or self._coming or (page and not page.tiles and not at_end):
            self._workspace.tasks.fetch((self, "page"), lambda: None, lambda _: None)
            return
        last = page if page and page.tiles else (self._past[-1] if self._past else None)
        after = last.image_ids[-1] if last else None
        skip = {*(page.image_ids if page else ()), *self._workspace.saver.pending_images(), *self._unreadable}

        def make() -> Page:
            return Page(self._tiles(source.take(self._workspace.store, after, skip)))

        if not at_end:
            self._workspace.prefiller.give_way()
        self._workspace.tasks.fetch((self, "page"), make, self._arrived, self._failed)

    def _arrived(self, page: Page) -> None:
        self.failure = ""
        if not (self.page and self.page.tiles):
            self._show(page)
            self._make()
        else:
            self._coming.append(page)

    def _failed(self, error: BaseException) -> None:
        if self._renewing or not (isinstance(error, StoreBusy) or str(error) == self.failure):
            self._workspace.notifier.fail(error)
        self._renewing = False
        if not (self.page and self.page.tiles):
            self.failure, self.page = str(error), Page([])
            self._retry.start()
        self.changed.emit()

    def _try_again(self) -> None:
        if self.failure:
            self.look_again()

    def _tiles(self, items: Sequence[Item]) -> list[Tile]:
        workspace = self._workspace
        histories = workspace.saver.histories(item.entry.image.id for item in items)
        tiles = [
            Tile(Sheet(entry, database, histories[entry.image.id], workspace.author, workspace.record), rival)
            for entry, database, rival in items
        ]
        for tile, result in zip(tiles, in_threads(_cut, tiles), strict=True):
            tile.crop, tile.problem = result
        return tiles

    def _renewed(self, image_ids: Sequence[int]) -> list[Tile]:
        store, items = self._workspace.store, []
        found = entries.fetch(store, image_ids).values()
        for database in list_databases(store):
            own = [entry for entry in found if entry.image.database_id == database.id]
            fresh = freshen(store, database, own) if own else ()
            items += [Item(entry, database) for entry in fresh if suits_a_page(entry, database)]
        return self._tiles(items)

    def _catch_up(self) -> None:
        """With what was said about the images on screen since their page was made, which accepting them would
        contradict. If one has moved or gone, all pages are made again."""
        workspace, page = self._workspace, self.page
        if not (page and (sheets := [tile.sheet for tile in page.tiles])):
            return
        ids = page.image_ids

        def read() -> tuple[bool, Mapping[int, Sequence[Revision]]]:
            time.sleep(_PAINT_SECONDS)
            with workspace.store.read():
                images = fetch_images(workspace.store, ids)
                homes = {database.id: database for database in list_databases(workspace.store)}
            now = ((sheet, images.get(sheet.image.id)) for sheet in sheets)
            in_place = all(image and sheet.is_of(image, homes[image.database_id]) for sheet, image in now)
            return in_place, workspace.saver.histories(ids)

        def done(found: tuple[bool, Mapping[int, Sequence[Revision]]]) -> None:
            in_place, histories = found
            if not in_place:
                self.start_over()
            elif new := page.unheard(histories):
                self._learn(new)

        workspace.tasks.fetch((self, "others"), read, done, lambda _: None)

    def _learn(self, revisions: Sequence[Revision]) -> None:
        for page in (*self._past, *filter(None, [self.page]), *self._coming):
            page.learn(revisions)
        self._recut()
        self.changed.emit()

    def _recut(self) -> None:
        """For tiles that have come back, or whose boxes have left their crops."""

        def done(tile: Tile, result: tuple[Crop | None, str]) -> None:
            tile.crop, tile.problem = result
            self.changed.emit()

        for tile in self.page.tiles if self.page else ():
            if tile.crop and not all(holds(tile.crop.part, box) for box in tile.sheet.boxes):
                tile.crop = None
            if tile.crop is None and not tile.problem:
                self._workspace.tasks.fetch(tile, partial(_cut, tile), partial(done, tile))

    def _keep_leases(self) -> None:
        workspace = self._workspace
        pages = filter(None, (self.page, *self._coming)) if self.source and not self.source.audits else ()
        if workspace.tab == "Review" and (ids := [key for page in pages for key in page.image_ids]):
            take = partial(leases.take, workspace.store, workspace.author, ids)
            workspace.tasks.fetch((self, "leases"), take, lambda _: None, lambda _: None)


def _untouched(page: Page) -> list[Tile]:
    return [tile for tile in page.tiles if not (tile.sheet.standing.draft or tile.sheet.settled)]


def _cut(tile: Tile) -> tuple[Crop | None, str]:
    sheet = tile.sheet
    try:
        return cut(sheet.path, sheet.image.size, (*sheet.marks, *tile.rival)), ""
    except UnreadableImage as error:
        return None, error.reason
