"""Makes the project that every later release must open whole: python -m tests.safety.freeze VERSION

Run it when a release changes a stored format. A folder in `released` is never edited afterwards.
"""

import json
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import cv2

import resources
from dataset import entries, labels, outbox
from dataset.boxes import Origin
from dataset.images import encode_image, load_image
from dataset.project import open_project
from dataset.revisions import Verdict
from ocubox.cli import cli
from tests.support import eye, say

RELEASED = Path(__file__).with_name("released")


def ocubox(line):
    cli(line.split(), standalone_mode=False)


def make():
    Path("eyes").mkdir()
    for number, file in enumerate(sorted((resources.FOLDER / "demo").glob("*.jpg"))):
        small = cv2.resize(load_image(file, grey=True).pixels, (64, 48), interpolation=cv2.INTER_AREA)
        Path(f"eyes/{number // 2}_눈{number % 2}.jpg").write_bytes(encode_image(small, ".jpg"))
    ocubox("add project eyes --layout {subject}_*.jpg --spectrum nir")
    ocubox(f"relink project {shutil.move('eyes', 'project')}")
    ocubox("prefill project")
    with open_project(Path("project")) as store:
        images = [entry.image for entry in entries.iterate(store)]
        for number, image in enumerate(images[:16]):
            say(store, image, eye(origin=list(Origin)[number % len(Origin)]), blind=number == 0)
        for image, verdict in zip(
            images[16:], [Verdict.NO_EYE, Verdict.UNUSABLE, Verdict.FLAG], strict=False
        ):
            say(store, image, verdict=verdict, regions=())
        draft = say(store, images[19], eye(), Verdict.DRAFT)
        say(store, images[19], verdict=Verdict.UNDO, regions=(), undoes=draft.id)
    for line in (
        "split project --ratios 60/30/10",
        "release project first",
        "forget project 11 --yes",
        "ask project --percent 20 --author lead",
    ):
        ocubox(line)
    ocubox("train project --model daugman --run run")
    ocubox("instructions project Mind-the-brow --example 0_눈0.jpg")
    ocubox("handout project handout --to second")
    ocubox("backup project")
    with open_project(Path("handout")) as theirs:
        say(theirs, images[20], eye(), author="second")
    with open_project(Path("project")) as store:
        say(store, images[20], verdict=Verdict.NO_EYE)
        with outbox.Outbox(store.folder) as box:
            box.keep([images[21].revise([], "first", Verdict.CONFIRMED, eye())])
    shutil.rmtree("project/runs/.queue")
    for pattern in ("last-opened-on.txt", "*.lock", "log.txt"):
        for file in list(Path().rglob(pattern)):
            file.unlink()


def read(folder):
    """Merges the hand-out in a copy of a frozen folder, and returns all that its users can then get out of it."""
    with chdir(folder):
        ocubox("merge project handout")
        ocubox("export project now --format csv")
        ocubox("export project then --format csv --release first")
        with open_project(Path("project")) as store:
            found = list(entries.iterate(store))
            histories = labels.histories(store, [entry.image.id for entry in found])
        facts = {
            "now": Path("now/boxes.csv").read_text("utf-8").splitlines(),
            "then": Path("then/boxes.csv").read_text("utf-8").splitlines(),
            "images": [
                [
                    e.image.path,
                    e.image.hash,
                    e.state,
                    e.flagged,
                    e.wants_opinion,
                    e.proposal and [m.box for m in e.proposal.marks],
                ]
                for e in found
            ],
            "revisions": [
                [
                    r.id,
                    r.parents,
                    r.author,
                    r.time,
                    r.verdict,
                    [(m.region, m.box, m.origin) for m in r.marks],
                    r.blind,
                    r.undoes,
                ]
                for history in histories.values()
                for r in history
            ],
        }
    return {key: [json.dumps(row, ensure_ascii=False) for row in rows] for key, rows in facts.items()}


if __name__ == "__main__":
    frozen = RELEASED / sys.argv[1]
    with tempfile.TemporaryDirectory() as work:
        with chdir(work):
            make()
        shutil.copytree(work, frozen)
        (frozen / "expected.json").write_text(json.dumps(read(work), indent=0, ensure_ascii=False), "utf-8")
