"""Short ways to import, export and look at the result."""

from dataset import entries
from dataset.databases import list_databases
from exports.exporting import export
from exports.importing import import_labels
from exports.options import ExportOptions, ImportOptions

HEADER = "image,class,x1,y1,x2,y2\n"


def write(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return file


def load(store, path, **options):
    return import_labels(store, path, ImportOptions(**options))


def dump(store, out, format, **options):
    return export(store, out, ExportOptions(format, **options))


def boxes(store):
    """Of each image that has a label, by path, after its database's name if there are several."""
    names = {database.id: f"{database.name}/" for database in list_databases(store)}
    return {
        names[entry.image.database_id] * (len(names) > 1) + entry.image.path: sorted(
            (mark.region.value, *mark.box) for mark in entry.marks
        )
        for entry in entries.iterate(store)
        if entry.regions
    }


def tree(folder):
    return {f.relative_to(folder).as_posix(): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


def voc(*objects, head="", size=(64, 48)):
    body = "".join(
        f"<object><name>{name}</name><bndbox><xmin>{x1}</xmin><ymin>{y1}</ymin>"
        f"<xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox></object>"
        for name, x1, y1, x2, y2 in objects
    )
    return f"<annotation>{head}<size><width>{size[0]}</width><height>{size[1]}</height></size>{body}</annotation>"
