"""The window's own commands, and the menus and help that list them with those of the tab in front."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QMenu

from annotator.commands import Command, bind, fill_menu
from annotator.key_help import show_key_help
from annotator.project_view import TABS
from annotator.theme import THEMES, apply_theme
from dataset.maintenance import relink

if TYPE_CHECKING:
    from annotator.window import MainWindow

_MENUS = ("File", "Edit", "Image", "Box", "View", "Help")


class Menus:
    def __init__(self, window: "MainWindow") -> None:
        self._window = window
        file, edit, view = (partial(Command, menu=menu) for menu in ("File", "Edit", "View"))
        preferences, choose = window.preferences, window.choose_folder

        def is_open() -> bool:
            return window.view is not None

        def has_images() -> bool:
            return is_open() and bool(window.workspace.databases)

        self.add = file("Add a folder of images…", ("Ctrl+Shift+O",), self._add)
        self.starts = [
            file(
                "Open a project…", ("Ctrl+O",), partial(choose, "Open a project", window.open_project, True)
            ),
            file(
                "New project…",
                ("Ctrl+N",),
                partial(choose, "Choose an empty folder", window.new_project, True),
            ),
            file("Try the demo", (), window.open_demo),
        ]
        """The other ways to begin."""
        self.commands = [
            self.add,
            file(
                "Find a moved folder…",
                (),
                partial(choose, "Where are the images now?", self._relink),
                has_images,
            ),
            file("Import labels…", (), self._import, has_images),
            file("Export…", ("Ctrl+E",), self._export, has_images),
            *self.starts,
            file("Change your name…", (), window.ask_name, is_open),
            file("Close the project", ("Ctrl+W",), window.show_welcome, is_open),
            file("Quit", ("Ctrl+Q",), window.close),
            edit(
                "Undo",
                ("Ctrl+Z",),
                lambda: window.workspace.undo(),
                lambda: is_open() and bool(window.workspace.undo_stack.done),
            ),
            edit(
                "Redo",
                ("Ctrl+Shift+Z", "Ctrl+Y"),
                lambda: window.workspace.redo(),
                lambda: is_open() and bool(window.workspace.undo_stack.undone),
            ),
            edit(
                "Propose boxes in the background",
                (),
                self._toggle_prefill,
                is_open,
                checked=lambda: preferences.get("prefill", True),
            ),
            *(
                view(f"{title} tab", (f"Ctrl+{number}",), partial(self._show_tab, title), is_open)
                for number, title in enumerate(TABS, 1)
            ),
            *(
                view(
                    f"{name.title()} theme",
                    (),
                    partial(self._set_theme, name),
                    checked=partial(self._has_theme, name),
                )
                for name in THEMES
            ),
            Command("Keys and mouse", ("F1", "?"), self._show_help, menu="Help"),
        ]
        bind(window, self.commands)
        self._menus = {title: window.menuBar().addMenu(title) for title in (*_MENUS[:2], *TABS, *_MENUS[2:])}
        for title, menu in self._menus.items():
            menu.aboutToShow.connect(partial(self._fill, title, menu))
        self.refresh()

    def refresh(self) -> None:
        """Call when another tab or screen is in front."""
        for title, menu in self._menus.items():
            self._fill(title, menu)  # macOS hides a menu that is empty
            menu.menuAction().setVisible(not menu.isEmpty())

    def _of_tab(self) -> list[Command]:
        return self._window.view.commands if self._window.view else []

    def _fill(self, title: str, menu: QMenu) -> None:
        menu.clear()
        fill_menu(
            menu, [each for each in self._of_tab() if (each.menu or self._window.workspace.tab) == title]
        )
        ours = [command for command in self.commands if command.menu == title]
        if ours and not menu.isEmpty():
            menu.addSeparator()
        fill_menu(menu, ours)

    def _add(self) -> None:
        if self._window.view:
            from annotator.dataset_tab.add_dialog import AddDialog

            AddDialog(self._window.workspace, self._window).open()
        else:
            self._window.choose_folder("Choose a folder of eye images", self._window.add_folder)

    def _import(self) -> None:
        from annotator.dataset_tab.import_dialog import ImportDialog

        ImportDialog(self._window.workspace, self._window).open()

    def _export(self) -> None:
        from annotator.dataset_tab.export_dialog import ExportDialog

        ExportDialog(self._window.workspace, self._window).open()

    def _relink(self, folder: Path) -> None:
        workspace = self._window.workspace
        workspace.scan("Finding the images", partial(relink, workspace.store, workspace.databases, folder))

    def _toggle_prefill(self) -> None:
        prefiller = self._window.workspace.prefiller
        prefiller.enable(not prefiller.enabled)
        self._window.preferences.set("prefill", prefiller.enabled)

    def _show_tab(self, title: str) -> None:
        self._window.workspace.tab_requested.emit(title)

    def _has_theme(self, name: str) -> bool:
        return self._window.preferences.get("theme", THEMES[0]) == name

    def _set_theme(self, name: str) -> None:
        self._window.preferences.set("theme", name)
        apply_theme(name)

    def _show_help(self) -> None:
        keys = [(command.key, command.title) for command in (*self._of_tab(), *self.commands) if command.keys]
        view = self._window.view
        show_key_help(self._window, [*(view.pointer_help if view else ()), *keys])
