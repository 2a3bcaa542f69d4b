"""`ocubox evaluate`, and what keeps its figures honest."""

import json
import shutil

import pytest

from dataset import entries
from dataset.adding import add_folder
from dataset.boxes import Box, Region
from dataset.cancelling import watched_by
from dataset.databases import get_database, update_database
from dataset.progress import Cancelled
from prefill.detector import DAUGMAN, model_file
from prefill.fill import proposer, use_model
from tests.jobs.support import add_discs, finished_run
from tests.support import add_images, say, write_image
from training.manifest import prepare_run
from training.predictions import predict, stored_predictions
from training.published import nearest_figure
from training.run import Settings, Status
from training.runs import databases_of, find_run
from training.worker import work


def side(found, name):
    return [entry for entry in found if entry.image.split == name]


def perfect(found):
    return [(entry, [mark._replace(origin=None, score=0.9) for mark in entry.marks]) for entry in found]


@pytest.fixture
def run(store, discs):
    seen = side(discs, "train") + side(discs, "val")
    return finished_run(store, get_database(store, "discs"), seen, perfect(discs))


@pytest.fixture
def evaluate(store, ocubox):
    def scores(*options):
        result = ocubox("evaluate", store.folder, "--json", *options)
        return {(row["database"], row["region"]): row for row in json.loads(result.stdout)}, result.stderr

    return scores


def test_each_database_and_region_has_its_figures(store, tmp_path, discs, evaluate, ocubox):
    others = add_discs(store, tmp_path / "others", "vwxyz", regions=(Region.IRIS,))
    misses = [(entry, []) for entry in others]
    finished_run(store, get_database(store, "discs"), side(discs, "train"), perfect(discs) + misses)
    found, notes = evaluate("--run", "run")
    assert {key: (row["images"], row["iou"], row["ap50"]) for key, row in found.items()} == {
        ("discs", "iris"): (6, 1, 1),
        ("discs", "periocular"): (6, 1, 1),
        ("others", "iris"): (6, 0, 0),
    }
    assert not notes
    assert list(evaluate("--run", "run", "--database", "others")[0]) == [("others", "iris")]
    assert "IoU, drawn" in ocubox("evaluate", store.folder, "--run", "run").stdout


def test_a_fixed_label_counts_at_once(store, discs, run, evaluate):
    entry = side(discs, "test")[0]
    say(store, entry.image, [entry.marks[0]._replace(box=Box(0, 0, 5, 5)), entry.marks[1]])
    assert evaluate("--run", "run")[0]["discs", "iris"]["iou"] == pytest.approx(5 / 6)


def test_what_a_run_has_seen_is_left_out_and_counted(store, tmp_path, discs, run, evaluate, ocubox):
    trained, validated, folder = side(discs, "train")[0], side(discs, "val")[0], tmp_path / "discs"
    shutil.copy(folder / trained.image.path, folder / "one/b/copy.png")
    add_folder(store, folder)
    copy = next(entry.image for entry in entries.iterate(store) if "copy" in entry.image.path)
    say(store, copy, trained.marks)
    entries.update_images(
        store, [{"image_id": image.id, "split": "test"} for image in (copy, validated.image)]
    )

    found, notes = evaluate("--run", "run")
    assert (found["discs", "iris"]["images"], found["discs", "iris"]["left_out"]) == (6, 2)
    assert "Left out 2 images" in notes
    assert evaluate("--run", "run", "--split", "val")[0]["discs", "iris"]["images"] == 2
    assert "take in 2 validation images" in evaluate("--run", "run", "--split", "all")[1]
    refusal = ocubox("evaluate", store.folder, "--run", "run", "--split", "train", fails=True)
    assert "cannot judge it" in refusal.stderr


def test_a_subject_on_both_sides_is_pointed_out(store, discs, evaluate):
    seen = side(discs, "train")
    entries.update_images(store, [{"image_id": seen[0].image.id, "split": "test"}])
    finished_run(store, get_database(store, "discs"), seen[1:], perfect(discs))
    assert "flatters" in evaluate("--run", "run")[1]
    add_images(store, store.folder.parent / "other", ["a.png"])
    update_database(store, get_database(store, "discs"), name="renamed")
    assert "flatters" in evaluate("--run", "run")[1]
    assert databases_of(store, find_run(store, "run")) == ["renamed"]


def test_a_run_holds_no_test_image_and_no_copy_of_one(store, tmp_path, discs):
    tested, folder = side(discs, "test")[0], tmp_path / "discs"
    shutil.copy(folder / tested.image.path, folder / "one/a/copy.png")
    add_folder(store, folder)
    copy = next(entry.image for entry in entries.iterate(store) if "copy" in entry.image.path)
    say(store, copy, tested.marks)
    entries.update_images(store, [{"image_id": copy.id, "split": "train"}])
    samples = prepare_run(store, "run", Settings()).samples
    assert {s.hash for s in samples} == {e.image.hash for e in discs if e.image.split != "test"}


def test_an_outside_detector_is_scored_from_csv_or_coco_results(tmp_path, discs, evaluate):
    halves = {e.image: e.marks[0].box._replace(y2=e.marks[0].box.centre[1]) for e in side(discs, "test")[1:]}
    rows = [f"{image.path},Pupil ring,{','.join(map(str, box))},0.8\n" for image, box in halves.items()]
    (tmp_path / "theirs.csv").write_text("image,class,x1,y1,x2,y2,score\n" + "".join(rows))
    results = [
        {"image_id": image.id, "category_id": 1, "bbox": [*box[:2], box.width, box.height], "score": 0.8}
        for image, box in halves.items()
    ]
    (tmp_path / "theirs.json").write_text(json.dumps(results))

    found, notes = evaluate("--predictions", tmp_path / "theirs.csv", "--class", "Pupil ring=iris")
    iris = found["discs", "iris"]
    assert [iris[key] for key in ("iou", "precision", "recall")] == pytest.approx([2.5 / 6, 5 / 6, 2.5 / 6])
    assert "says nothing of 1 image" in notes
    assert evaluate("--predictions", tmp_path / "theirs.json")[0] == found


def test_predictions_are_kept_until_the_model_changes(store, tmp_path, discs, evaluate):
    run = prepare_run(store, "run", Settings("daugman"))
    work(run.folder)
    (tmp_path / "discs" / side(discs, "test")[0].image.path).unlink()
    found, notes = evaluate("--run", "run")
    assert found["discs", "iris"]["images"] == 5 and found["discs", "iris"]["iou"] > 0.8
    assert "1 image that could not be read" in notes
    shutil.rmtree(tmp_path / "discs")
    assert evaluate("--run", "run")[0] == found
    run.model_path.write_bytes(b"other weights")
    assert not stored_predictions(run)


def test_cancelled_detecting_adds_what_it_found_to_what_was_stored(store, discs):
    run = prepare_run(store, "run", Settings("daugman"))
    work(run.folder)
    first, *others = (entry.image for entry in entries.iterate(store))
    root, cancelled = get_database(store, "discs").root, []

    def progress(step, done, total):
        if done > 2 or cancelled:
            cancelled.append(step)
            raise Cancelled

    predict(run, {first.hash: root / first.path})
    with pytest.raises(Cancelled), watched_by(progress):
        predict(run, {image.hash: root / image.path for image in others}, progress)
    assert first.hash in stored_predictions(run) and 1 < len(stored_predictions(run)) < len(others)


def test_forgetting_a_test_subject_erases_their_predictions(store, discs, run, ocubox):
    report = store.folder / "experiments/regions/report.html"
    report.parent.mkdir(parents=True)
    report.write_text("one/b/0.png")
    ocubox("forget", store.folder, "b", "--yes")
    assert set(stored_predictions(run)) == {e.image.hash for e in discs if e.image.subject != "b"}
    assert not report.exists()


def test_refusals_name_the_remedy(store, discs, ocubox):
    prepare_run(store, "waiting", Settings())
    for options, words in (
        ([], "either --run or --predictions"),
        (["--run", "absent"], "the project has: waiting"),
        (["--run", "waiting"], "wait for it to finish"),
    ):
        assert words in ocubox("evaluate", store.folder, *options, fails=True).stderr


def test_a_public_database_is_known_by_its_name(store, discs):
    database = get_database(store, "discs")
    lamp = database._replace(name="casia iris lamp")
    assert nearest_figure(lamp, Region.IRIS, "yolov2", True).iou == pytest.approx(0.9238)
    assert nearest_figure(lamp, Region.IRIS, "ocunet", False).iou == pytest.approx(0.9731)
    assert (
        nearest_figure(database._replace(name="PolyU", spectrum="nir"), Region.IRIS, "yolov2", True) is None
    )
    assert nearest_figure(database, Region.IRIS, "yolov2", True) is None


def test_forgetting_a_train_subject_stops_their_run_and_erases_its_copies(store, discs, ocubox):
    run = prepare_run(store, "waiting", Settings())
    copy = write_image(run.folder / "ultralytics" / "data" / "images" / "0.jpg")
    assert "waiting had not finished" in ocubox("forget", store.folder, "a", "--yes").stdout
    assert "were trained on them" in ocubox("forget", store.folder, "a", "--yes").stdout
    assert run.state().status == Status.CANCELLED and not copy.exists()


def test_a_run_that_takes_a_deleted_ones_name_prefills_with_its_own_model(store, discs):
    names = []
    for model in (model_file(None), model_file(DAUGMAN)):
        run = prepare_run(store, "again", Settings())
        shutil.copyfile(model, run.model_path)
        names.append(proposer(store, use_model(store, get_database(store, "discs"), run.folder)))
        shutil.rmtree(run.folder)
    assert [name.partition("-")[0] for name in names] == ["ocunet", "daugman"]


@pytest.mark.parametrize(
    ("column", "cells", "cause"),
    [("database", "other", "names none of the images"), ("width,height", "7,5", "it is for 7×5 pixels")],
)
def test_predictions_for_other_images_are_not_scored(store, tmp_path, discs, ocubox, column, cells, cause):
    add_images(store, tmp_path / "other", [path := side(discs, "test")[0].image.path])
    (file := tmp_path / "theirs.csv").write_text(
        f"image,class,x1,y1,x2,y2,{column}\n{path},iris,1,1,30,30,{cells}"
    )
    said = ocubox("evaluate", store.folder, "--predictions", file, "--database", "discs", fails=True)
    assert cause in said.stderr
