from pathlib import Path

import click

from ocubox.terminal import print_table, progress_bar, project_argument, warn_unreadable


@click.command()
@project_argument
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--name", metavar="DB", help="The database's name. The default is the folder's.")
@click.option("--spectrum", type=click.Choice(["nir", "vis"], case_sensitive=False))
@click.option(
    "--layout", metavar="NAME|PATTERN", help="How paths name subjects, such as '{subject}_{side}_*.png'."
)
@click.option("--regions", type=click.Choice(["both", "iris", "periocular"]), help="What people label in it.")
@click.option(
    "--preview", is_flag=True, help="Show what the layout reads from the first paths, and add nothing."
)
@click.option(
    "--whole", is_flag=True, help="On a server: the images that this machine lacks are missing for everyone."
)
def command(
    project: Path,
    folder: Path,
    name: str | None,
    spectrum: str | None,
    layout: str | None,
    regions: str | None,
    preview: bool,
    whole: bool,
) -> None:
    """Add a folder of images as a database.

    Creates PROJECT if needed. Run it again to pick up new, moved, changed and missing files.
    """
    from dataset.adding import add_folder, refuse_if_no_images, sample_paths, stored_layout
    from dataset.boxes import parse_regions
    from dataset.layouts import Traits, parse_layout, recognise
    from dataset.project import create_project, is_project, open_project

    refuse_if_no_images(folder)
    chosen = parse_layout(layout) if layout else None
    if preview:
        paths = sample_paths(folder)
        if not chosen and is_project(project):
            with open_project(project) as store:
                chosen = stored_layout(store, folder)
        chosen = chosen or recognise(folder.resolve(), paths)
        read = {path: (chosen and chosen.read(folder.resolve(), path)) or Traits() for path in paths[:20]}
        click.echo(f"Layout: {chosen.name if chosen else 'none recognised'}")
        print_table(["image", *Traits._fields], [(path, *(t or "?" for t in read[path])) for path in read])
        return
    wanted = parse_regions(regions) if regions else None
    with create_project(project) as store, progress_bar() as progress:
        report = add_folder(
            store,
            folder,
            name,
            spectrum=spectrum,
            layout=layout,
            regions=wanted,
            whole=whole,
            progress=progress,
        )
    warn_unreadable(report.unreadable)
    click.echo("\n".join(report.summary()))
