"""Forgetting a subject, and saying what still holds traces of them."""

from dataset.errors import OcuboxError
from dataset.forgetting import Erasure, forget
from dataset.progress import Progress, quiet
from dataset.store import Store
from dataset.words import counted, spellings
from training import jobs
from training.run import RUN_FILE, Run, Sample, Status
from training.runs import ACTIVE
from training.traces import erase_copies, erase_traces


def _shows(sample: Sample, erasure: Erasure) -> bool:
    """Of a subject who was forgotten before, only the name is left to go by."""
    if erasure.hashes:
        return sample.hash in erasure.hashes
    return sample.database == erasure.database and sample.subject in spellings(erasure.subject)


def _runs_that_saw(store: Store, erasure: Erasure) -> tuple[list[Run], list[str]]:
    """Also the names of the runs of which it cannot be told."""
    runs, unreadable = [], []
    for folder in sorted(file.parent for file in store.runs.glob(f"*/{RUN_FILE}")):
        try:
            if any(_shows(sample, erasure) for sample in Run(folder).read_samples()):
                runs.append(Run(folder))
        except (OcuboxError, OSError, ValueError):
            unreadable.append(folder.name)
    return runs, unreadable


def withdraw(store: Store, erasure: Erasure, progress: Progress = quiet) -> list[str]:
    """Forget the subject, and stop the runs that are learning from them. Returns what was done, and what is left
    for the user to decide on."""
    runs, unreadable = _runs_that_saw(store, erasure)
    # A killed one too, since the app resumes a labelling aid unasked.
    stopped = [run for run in runs if run.state().status in (*ACTIVE, Status.KILLED)]
    for run in stopped:
        run.cancel()
    for run in runs:
        jobs.follow(run, progress)
        erase_copies(run)
    erase_traces(store, erasure.hashes)
    clean = forget(store, erasure, progress)
    names = ", ".join(run.name for run in runs)
    unknown = f"These runs cannot be read, and may hold them: {', '.join(unreadable)}."
    theirs = counted(len(erasure.image_ids), "image")
    lines = [
        f"Erased subject {erasure.subject} of {erasure.database}, with the records of {theirs}, "
        "from the store, its releases and its backups.",
        f"These runs in {store.runs} were trained on them, and list their images: {names}."
        if runs
        else "No run was trained on them.",
        *(f"{run.name} had not finished, and is stopped: delete it, and train anew." for run in stopped),
        *([unknown] if unreadable else []),
        "Their image files, and exports and hand-outs made earlier, are yours to delete.",
    ]
    if not clean:
        remedy = (
            f"But another program keeps reading the store in {store.folder}, so what was erased is still in its "
            "files; close that program and every Ocubox window, and it goes."
        )
        raise OcuboxError("\n".join([lines[0], remedy, *lines[1:]]))
    return lines
