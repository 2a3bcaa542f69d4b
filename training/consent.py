"""Forgetting a subject, and saying what still holds traces of them."""

from dataset.forgetting import Erasure, forget
from dataset.store import Store
from dataset.words import counted
from training.run import Run
from training.traces import erase_traces


def runs_that_saw(store: Store, erasure: Erasure) -> list[Run]:
    runs = (Run(file.parent) for file in sorted(store.runs.glob("*/run.json")))
    return [run for run in runs if any(sample.hash in erasure.hashes for sample in run.samples)]


def withdraw(store: Store, erasure: Erasure) -> list[str]:
    """Forget the subject. Returns what was done, and what is left for the user to decide on."""
    runs = runs_that_saw(store, erasure)
    erase_traces(store, erasure.hashes)
    forget(store, erasure)
    names = ", ".join(run.name for run in runs)
    theirs = counted(len(erasure.image_ids), "image")
    return [
        f"Erased subject {erasure.subject} of {erasure.database}, with the records of {theirs}, "
        "from the store, its releases and its backups.",
        f"These runs in {store.runs} were trained on them, and list their images: {names}."
        if runs
        else "No run was trained on them.",
        "Their image files, and exports and hand-outs made earlier, are yours to delete.",
    ]
