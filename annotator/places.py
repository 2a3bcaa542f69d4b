"""Where the app puts the projects that it makes by itself."""

import shutil
from itertools import count
from pathlib import Path

import resources
from annotator.preferences import home
from dataset.adding import add_folder, refuse_if_no_images
from dataset.databases import list_databases, usable_name
from dataset.errors import OcuboxError
from dataset.project import create_project, is_project, open_at_once
from dataset.store import Store


def project_for(images: Path) -> Store:
    """The project that was made for this folder of images before, or a new one named after it."""
    root = images.resolve()
    refuse_if_no_images(root)  # before anything is made
    name = usable_name(root.parent.name if root.name.lower() == "images" else root.name) or "project"
    for number in count(1):
        folder = home() / (name if number == 1 else f"{name}-{number}")
        if not folder.exists():
            break
        if is_project(folder):
            store = open_at_once(folder)
            if any(database.lies_at(root) for database in list_databases(store)):
                return store
            store.close()
    return create_project(folder)


def demo_project(folder: Path | None = None) -> Store:
    """A project with its own copy of the rendered eyes. One that exists keeps the work done in it."""
    store = create_project(folder or home() / "demo")
    names = [database.name for database in list_databases(store)]
    if names and "demo" not in names:
        store.close()
        raise OcuboxError(f"{store.folder} is a project with other images; give the demo a new folder.")
    images = store.folder / "images"
    images.mkdir(exist_ok=True)
    for file in (resources.FOLDER / "demo").glob("*.jpg"):
        if not (images / file.name).exists():
            shutil.copyfile(file, images / file.name)
    add_folder(store, images, "demo")
    return store
