"""ONNX files from elsewhere, as docs/models.md describes them."""

import json

import cv2
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from dataset import entries
from dataset.adding import add_folder
from dataset.boxes import Box, Region
from dataset.errors import OcuboxError
from dataset.images import encode_image
from prefill.detector import load_detector

IRIS = Box(120, 60, 220, 160)
ENDINGS = {
    "logits": [("Identity", ["logits"], {})],
    "probabilities": [("Sigmoid", ["logits"], {})],
    "two logits": [("Neg", ["logits"], {}), ("Concat", ["0", "logits"], {"axis": None})],
    "softmax": [
        ("Neg", ["logits"], {}),
        ("Concat", ["0", "logits"], {"axis": None}),
        ("Softmax", ["1"], {"axis": None}),
    ],
    "argmax": [
        ("Neg", ["logits"], {}),
        ("Concat", ["0", "logits"], {"axis": None}),
        ("ArgMax", ["1"], {"axis": None, "keepdims": 0}),
    ],
    "four classes": [("Concat", ["logits"] * 4, {"axis": None})],
}


def save(path, nodes, shape, constants, metadata=None):
    source = helper.make_tensor_value_info("pixels", TensorProto.FLOAT, shape)
    tensors = [
        numpy_helper.from_array(np.array(value, np.float32), name) for name, value in constants.items()
    ]
    graph = helper.make_graph(
        nodes, "own", [source], [onnx.ValueInfoProto(name=nodes[-1].output[0])], tensors
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    if metadata is not None:
        helper.set_model_props(model, {"ocubox": json.dumps(metadata)})
    onnx.save(model, path)
    return path


def segmenter(path, ending="logits", shape=(1, 1, 120, 160), axis=1, metadata=None):
    """It takes whatever is dark for iris."""
    nodes = [
        helper.make_node("ReduceMean", ["pixels"], ["grey"], axes=[axis]),
        helper.make_node("Sub", ["half", "grey"], ["dark"]),
        helper.make_node("Mul", ["dark", "gain"], ["logits"]),
    ]
    for number, (operator, inputs, options) in enumerate(ENDINGS[ending]):
        options = {name: axis if value is None else value for name, value in options.items()}
        nodes.append(helper.make_node(operator, inputs, [str(number)], **options))
    return save(path, nodes, shape, {"half": 0.5, "gain": 20}, metadata)


def constant(path, rows, metadata):
    return save(
        path, [helper.make_node("Identity", ["rows"], ["out"])], (1, 3, 160, 160), {"rows": rows}, metadata
    )


@pytest.fixture
def image(tmp_path):
    pixels = cv2.circle(np.full((240, 320), 230, np.uint8), (170, 110), 50, 25, -1)
    (tmp_path / "eyes").mkdir()
    (tmp_path / "eyes/a.png").write_bytes(encode_image(pixels))
    return tmp_path / "eyes/a.png"


@pytest.mark.parametrize("ending", list(ENDINGS)[:-1])
@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((1, 1, 120, 160), 1),
        (("n", 3, "rows", "columns"), 1),
        (("n", 128, 128, 3), 3),
        (("n", "h", "w", 1), 3),
    ],
)
def test_a_plain_segmenter_needs_no_metadata(tmp_path, image, ending, shape, axis):
    detector = load_detector(segmenter(tmp_path / "own.onnx", ending, shape, axis), "tight")
    (mark,) = detector.detect_file(image).marks
    assert (mark.region, mark.box) == (Region.IRIS, pytest.approx(IRIS, abs=2.5))


def test_a_plain_segmenter_serves_detect_and_prefill(tmp_path, image, store, ocubox):
    model = segmenter(tmp_path / "own.onnx")
    name, region, *edges, _ = (
        ocubox("detect", image.parent, "--model", model).stdout.splitlines()[1].split(",")
    )
    assert (name, region) == ("a.png", "iris")
    assert list(map(int, edges)) == pytest.approx([115, 55, 225, 165], abs=1.5)
    add_folder(store, image.parent)
    ocubox("prefill", store.folder, "--model", model, "--style", "tight")
    (entry,) = entries.iterate(store, entries.Selection())
    assert entry.proposal.marks[0].box == pytest.approx(IRIS, abs=1.5)


@pytest.mark.parametrize(
    ("kind", "rows"),
    [
        ("boxes", [[60, 50, 110, 100, 0.9, 0], [61, 50, 111, 100, 0.8, 0], [0, 20, 9, 29, 0.1, 0]]),
        ("yolo", [np.transpose([[85, 75, 50, 50, 0.9], [86, 75, 50, 50, 0.8], [5, 25, 9, 9, 0.1]])]),
    ],
)
def test_a_box_model_loses_its_letterbox_and_its_weak_and_repeated_boxes(tmp_path, image, ocubox, kind, rows):
    metadata = {"format": 1, "name": "own", "kind": kind, "layers": ["iris"], "size": [160, 160]}
    model = constant(tmp_path / "own.onnx", rows, metadata | {"resize": "letterbox"})
    result = ocubox("detect", image.parent, "--model", model, "--style", "fine")
    assert result.stdout.splitlines()[1:] == ["a.png,iris,120,60,220,160,0.9000"]
    assert "--style changes nothing" in result.stderr


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 2}, "newer Ocubox"),
        ({"kind": "heat"}, "'heat'"),
        ({"layers": ["other"]}, "no layer is iris"),
        ({"size": [160, 99999]}, "each side"),
        ({"size": [64, 64]}, "fails on one float32 image"),
        ({"layers": ["iris", "periocular"]}, "first output has the shape"),
    ],
)
def test_wrong_metadata_is_named(tmp_path, image, change, cause):
    metadata = {
        "format": 1,
        "name": "own",
        "kind": "masks",
        "layers": ["iris"],
        "size": [160, 120],
        "channels": 1,
    }
    with pytest.raises(OcuboxError, match=cause):
        load_detector(segmenter(tmp_path / "own.onnx", metadata=metadata | change)).detect_file(image)


def test_outputs_that_could_mean_anything_are_refused(tmp_path, image):
    table = constant(tmp_path / "table.onnx", np.zeros((1, 6, 525)), None)
    for model in (segmenter(tmp_path / "own.onnx", "four classes"), table):
        with pytest.raises(OcuboxError, match="first output has the shape"):
            load_detector(model).detect_file(image)


def test_what_is_no_model_is_refused(tmp_path, image):
    for path, cause in [
        (image, "does not load"),
        (tmp_path, "holds no model.onnx"),
        (tmp_path / "x", "no model"),
    ]:
        with pytest.raises(OcuboxError, match=cause):
            load_detector(path)


def test_a_model_that_fails_on_its_first_image_does_not_become_the_databases(store, image, tmp_path, ocubox):
    add_folder(store, tmp_path / "eyes")
    about = {"format": 1, "name": "own", "kind": "boxes", "layers": ["visible-iris"], "size": [160, 160]}
    ocubox(
        "prefill", store.folder, "--model", constant(tmp_path / "good.onnx", [[9, 9, 50, 50, 0.9, 0]], about)
    )
    ocubox(
        "prefill", store.folder, "--model", constant(tmp_path / "bad.onnx", [[1, 2, 3]], about), fails=True
    )
    assert "a proposal already" in ocubox("prefill", store.folder).stdout
    assert [mark.region for mark in next(entries.iterate(store)).proposal.marks] == [Region.IRIS]
