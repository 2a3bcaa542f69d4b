"""What an import does to a project."""

import threading

import pytest

from dataset import entries, labels
from dataset.adding import add_folder
from dataset.backups import list_backups
from dataset.boxes import Origin, Region
from dataset.errors import OcuboxError
from dataset.progress import Cancelled
from dataset.revisions import State, Verdict
from dataset.saver import Safety, Saver
from exports import importing
from exports.importing import import_labels
from exports.options import ImportOptions
from tests.formats.support import HEADER, boxes, load, voc, write
from tests.support import add_images, entry_of, eye, say, write_image

IRIS = ("iris", 10, 12, 30, 32)
DRAWN = [("iris", 24, 16, 40, 32), ("periocular", 8, 8, 56, 40)]


@pytest.fixture
def table(tmp_path):
    """Writes a CSV that gives each of these images the same iris."""
    rows = lambda names: "".join(f"{name},iris,10,12,30,32\n" for name in names)  # noqa: E731
    return lambda *names: write(tmp_path / "boxes.csv", HEADER + rows(names))


def test_a_preview_writes_nothing_and_a_repeat_changes_nothing(ocubox, project, images, table):
    file = table("a.jpg", "gone.jpg")
    preview = ocubox("import", project.folder, file, "--preview")
    assert "Would import labels for 1 image" in preview.stdout and "gone.jpg" in preview.stderr
    assert not boxes(project) and not list_backups(project.folder)
    load(project, file)
    assert list_backups(project.folder)
    assert load(project, file).unchanged == 1
    (revision,) = labels.history(project, images["a.jpg"].id)
    assert (revision.marks[0].origin, revision.note) == (Origin.IMPORTED, "Imported from boxes.csv")


def test_one_bad_file_imports_none(project, tmp_path):
    write(tmp_path / "in/a.xml", voc(IRIS))
    write(tmp_path / "in/b.xml", "<annotation>")
    with pytest.raises(OcuboxError, match=r"b\.xml"):
        load(project, tmp_path / "in")
    assert not boxes(project)


def test_a_failure_after_the_labels_are_written_takes_them_back(project, table, monkeypatch):
    def stop(*_):
        raise Cancelled

    monkeypatch.setattr(entries, "save_proposals", stop)
    with pytest.raises(Cancelled):
        load(project, table("a.jpg"))
    assert not boxes(project)


def test_an_iris_joins_a_drawn_periocular_box(project, images, table):
    say(project, images["a.jpg"], eye(iris=None), regions=[Region.PERIOCULAR])
    load(project, table("a.jpg", "b.jpg"))
    assert boxes(project)["a.jpg"] == [IRIS, DRAWN[1]]
    assert [entry_of(project, images[name]).state for name in ("a.jpg", "b.jpg")] == [
        State.LABELLED,
        State.PARTIAL,
    ]


@pytest.mark.parametrize("verdict", [Verdict.CONFIRMED, Verdict.NO_EYE, Verdict.UNUSABLE, Verdict.DRAFT])
def test_work_done_in_the_app_is_replaced_only_on_request(project, images, table, verdict):
    marks = eye() if verdict in (Verdict.CONFIRMED, Verdict.DRAFT) else ()
    theirs = say(project, images["a.jpg"], marks, verdict)
    before = entry_of(project, images["a.jpg"])
    assert load(project, table("a.jpg")).kept == 1
    assert entry_of(project, images["a.jpg"]) == before
    assert load(project, table("a.jpg"), replace=True).replaced == 1
    assert IRIS in boxes(project)["a.jpg"]
    assert labels.history(project, images["a.jpg"].id)[0] == theirs


def test_a_later_import_replaces_an_earlier_one(project, table, tmp_path):
    load(project, write(tmp_path / "old.csv", HEADER + "a.jpg,iris,1,1,9,9\n"))
    load(project, table("a.jpg"))
    assert boxes(project) == {"a.jpg": [IRIS]}


def test_an_empty_file_among_iris_labels_says_nothing_of_the_periocular(project, images, tmp_path):
    write(tmp_path / "in/a.xml", voc(IRIS))
    write(tmp_path / "in/b.xml", voc())
    assert load(project, tmp_path / "in", skip_empty=True).silent == 1
    assert entry_of(project, images["b.jpg"]).state == State.TODO
    assert load(project, tmp_path / "in").negatives == 1
    assert entry_of(project, images["b.jpg"]).regions == (Region.IRIS,)


def test_an_image_with_only_unmapped_boxes_is_no_negative(project, tmp_path):
    load(project, write(tmp_path / "x.csv", HEADER + "a.jpg,iris,10,12,30,32\nb.jpg,pupil,1,1,9,9\n"))
    assert list(boxes(project)) == ["a.jpg"]


def test_subjects_and_splits_are_taken_but_a_split_never_moves(project, images, tmp_path):
    text = HEADER.strip() + ",subject,split\na.jpg,,,,,,{},{}\n"
    load(project, write(tmp_path / "x.csv", text.format("007", "Valid")))
    report = load(project, write(tmp_path / "x.csv", text.format("7", "test")))
    entry = entry_of(project, images["a.jpg"])
    assert (entry.state, entry.image.subject, entry.image.split) == (State.NO_EYE, "007", "val")
    assert report.split_conflicts == ["a.jpg is in val, and the file says test"]


def test_a_table_of_subjects_alone_touches_no_label(project, images, tmp_path):
    load(project, write(tmp_path / "x.csv", "Our volunteers\nfile;width;Subject ID\na.jpg;64;007\n"))
    entry = entry_of(project, images["a.jpg"])
    assert (entry.state, entry.image.subject) == (State.TODO, "007")


def test_the_same_name_in_two_folders_is_never_guessed(store, tmp_path, table):
    add_images(store, tmp_path / "eyes", ["a/001.jpg", "b/001.jpg", "b/002.jpg"])
    report = load(store, table("001.jpg", "a/002.jpg", "D:\\old\\b\\001.png"))
    assert boxes(store) == {"b/001.jpg": [IRIS]}
    assert report.ambiguous == ["001.jpg: it could be a/001.jpg or b/001.jpg"]
    assert report.unmatched == ["a/002.jpg"]


def test_the_same_name_in_two_databases_needs_one_to_be_chosen(store, tmp_path, table):
    for name in ("one", "two"):
        add_images(store, tmp_path / name, ["001.jpg"])
    with pytest.raises(OcuboxError, match="--database"):
        load(store, table("001.jpg"))
    load(store, table("001.jpg"), databases=("two",))
    assert boxes(store) == {"two/001.jpg": [IRIS]}


def test_labels_for_other_pixels_are_left_out(project, tmp_path):
    write(tmp_path / "in/a.xml", voc(IRIS, size=(48, 64)))
    write(tmp_path / "in/b.xml", voc(IRIS))
    assert "once it is upright" in load(project, tmp_path / "in").misfits[0]
    assert list(boxes(project)) == ["b.jpg"]


def test_labels_for_images_that_were_never_added_are_refused(ocubox, project, table):
    assert "ocubox add" in ocubox("import", project.folder, table("z.jpg"), fails=True).stderr


def test_a_folder_with_two_formats_asks_which(project, tmp_path, table):
    table("a.jpg")
    write(tmp_path / "b.xml", voc(IRIS))
    with pytest.raises(OcuboxError, match="voc and as csv"):
        load(project, tmp_path)
    load(project, tmp_path, format="csv")
    assert list(boxes(project)) == ["a.jpg"]


def test_an_import_in_many_batches_is_still_one(project, tmp_path, monkeypatch):
    """The negative comes first, yet speaks only for the region that a later batch brings."""
    monkeypatch.setattr(importing, "_BATCH", 1)
    write(tmp_path / "voc/a.xml", voc())
    for name in "bc":
        write(tmp_path / f"voc/{name}.xml", voc(IRIS))

    def stop(step, done, total):
        if step == "Saving labels" and done == 2:
            assert list(boxes(project)) == ["b.jpg"]
            raise Cancelled

    with pytest.raises(Cancelled):
        import_labels(project, tmp_path / "voc", ImportOptions(), stop)
    assert not boxes(project)
    report = load(project, tmp_path / "voc")
    assert (report.labelled, report.boxes, report.negatives) == (3, 2, 1)
    assert [entry.regions for entry in entries.iterate(project)] == [(Region.IRIS,)] * 3


def test_someone_annotates_during_a_long_import(project, images, table):
    saved = threading.Event()
    saver = Saver(project, lambda: saver.status.safety == Safety.SAVED and saved.set())
    meanwhile = []

    def annotate(step, done, total):
        if step == "Saving labels" and not meanwhile:
            saver.save([images["b.jpg"].revise([], "first", Verdict.CONFIRMED, eye())])
            meanwhile.append(saver.settle(60).safety)

    import_labels(project, table("a.jpg"), ImportOptions(), annotate)
    assert saved.wait(60)
    saver.close()
    assert meanwhile == [Safety.WAITING]
    assert boxes(project) == {"a.jpg": [IRIS], "b.jpg": DRAWN}


def test_a_label_confirmed_while_the_import_is_worked_out_is_kept(project, images, table):
    def annotate(step, done, total):
        if step == "Matching images" and done and not boxes(project):
            say(project, images["a.jpg"], eye())

    report = import_labels(project, table("a.jpg", "b.jpg"), ImportOptions(), annotate)
    assert boxes(project) == {"a.jpg": DRAWN, "b.jpg": [IRIS]}
    assert (report.kept, entry_of(project, images["a.jpg"]).state) == (1, State.LABELLED)


def test_an_image_that_is_listed_with_no_box_keeps_its_own_unless_they_are_replaced(project, table, tmp_path):
    load(project, table("a.jpg", "b.jpg"))
    write(tmp_path / "in/a.xml", voc(("iris", 2, 2, 9, 9)))
    write(tmp_path / "in/b.xml", voc())
    report = load(project, tmp_path / "in")
    assert (report.overwritten, report.not_emptied, boxes(project)["b.jpg"]) == (1, 1, [IRIS])
    assert load(project, tmp_path / "in", replace=True).overwritten == 1 and boxes(project)["b.jpg"] == []


def test_replacing_confirms_the_same_boxes_on_a_file_that_was_saved_again(store, tmp_path, table):
    image = add_images(store, tmp_path / "eyes", ["a.jpg"], regions=[Region.IRIS])["a.jpg"]
    load(store, table("a.jpg"))
    add_folder(store, write_image(tmp_path / "eyes/a.jpg", seed=1).parent)
    for replace, state in ((False, State.CHANGED), (True, State.LABELLED)):
        load(store, table("a.jpg"), replace=replace)
        assert entry_of(store, image).state == state


def test_a_subject_whose_zeros_a_spreadsheet_dropped_is_the_known_one(store, tmp_path):
    images = add_images(store, tmp_path / "eyes", ["003_a.jpg", "new.jpg"], layout="{subject}_*.jpg")
    load(store, write(tmp_path / "subjects.csv", "image,subject\nnew.jpg,3\n003_a.jpg,3\n"))
    assert [entry_of(store, image).image.subject for image in images.values()] == ["003", "003"]


def test_the_names_that_an_export_or_label_studio_gives_are_matched(store, tmp_path, table):
    for folder, name in (("x", "one"), ("y", "two")):
        add_images(store, tmp_path / folder, ["s/1.jpg", "s/2.jpg", f"{name}.jpg"], name=name)
    names = "images/train/two__s__1.jpg", "upload/8f3a2b1c-one.jpg", "20240131-two.jpg", "flipped__two.jpg"
    assert load(store, table(*names)).unmatched == list(names[2:])
    assert list(boxes(store)) == ["one/one.jpg", "two/s/1.jpg"]
