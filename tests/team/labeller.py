"""A process that labels as the app does, and prints each revision's id once it has been told that it is safe."""

import os
import sys
import time
from pathlib import Path

from dataset import entries
from dataset.project import open_project
from dataset.revisions import Verdict
from dataset.saver import Safety, Saver
from dataset.store import StoreBusy
from dataset.team import leases
from tests.support import eye


def label(folder, name):
    with open_project(folder) as store:
        saver, done = Saver(store), set()
        selection = entries.Selection(to_do=True, volunteer=name)
        print("ready", flush=True)
        sys.stdin.readline()
        while True:
            try:
                found = [entry.image for entry in entries.page(store, selection, None, 3)]
                mine = leases.take(store, name, [image.id for image in found])
            except StoreBusy:
                time.sleep(0.05)
                continue
            if not found:
                return
            for image in (image for image in found if image.id in mine - done):
                done.add(image.id)
                saver.save([revision := image.revise([], name, Verdict.CONFIRMED, eye())])
                if saver.settle(60).safety in (Safety.SAVED, Safety.WAITING):
                    os.write(1, f"{revision.id}\n".encode())
            time.sleep(0.02)


if __name__ == "__main__":
    label(Path(sys.argv[1]), sys.argv[2])
