"""Test IoU, fitting time and time for each image of Daugman's operator, HOG + SVM and, if asked, FCN-8s.

    python -m benchmarks.baselines WORK_FOLDER SET... [--model NAME]

A SET is a folder with `images/` and a `boxes.csv` that has a `split` column, and `masks/` for fcn8s. Runs stay
in WORK_FOLDER, and are not trained twice: give that of benchmarks.training to time its models too.
"""

import time
from pathlib import Path

import click
import cv2

from benchmarks.training import Job, make_job, print_header, print_scores, read_set
from prefill.detector import DAUGMAN, load_detector
from prefill.prediction import Detector
from prefill.styles import Style
from training.metrics import WEAKEST_GUESS
from training.run import Run, Settings, Status
from training.worker import work as carry_out

MODELS = ("daugman", "hog-svm")


def measure(job: Job, title: str, detector: Detector, fit_seconds: str = "") -> None:
    """The time is CPU time on one core, and includes reading the file."""
    files = [Path(sample.path) for sample in job.test]
    detector.detect_file(files[0])
    began = time.process_time()
    marks = [detector.detect_file(file).marks for file in files]
    milliseconds = (time.process_time() - began) * 1000 / len(files)
    print_scores(job, title, marks, fit_seconds, f"{milliseconds:.1f}")


@click.command(help=__doc__)
@click.argument("work", type=click.Path(path_type=Path))
@click.argument("sets", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--model", "models", multiple=True, default=MODELS, help="Can be repeated.")
@click.option("--epochs", type=int, help="For a network. One is enough to time it.")
def main(work: Path, sets: list[Path], models: list[str], epochs: int | None) -> None:
    cv2.setNumThreads(1)
    print_header("Set", "Model", "Test images", "Iris IoU", "Periocular IoU", "Seconds to fit", "ms an image")
    for path in sets:
        every = read_set(path / "boxes.csv", path / "images")
        for model in models:
            job = make_job(path, Settings(model, epochs=epochs), every)
            if model == "daugman":
                measure(job, "daugman, no run", load_detector(DAUGMAN, Style.FINE, WEAKEST_GUESS))
            folder = work / f"{job.database}-{model}".replace(":", "-")
            run = Run(folder) if folder.exists() else Run.create(folder, job.settings, job.samples)
            run.requeue()
            if (state := carry_out(folder)).status != Status.FINISHED:
                raise click.ClickException(state.message or f"{run.name} was stopped.")
            measure(job, model, load_detector(folder, min_score=WEAKEST_GUESS), f"{state.seconds:.0f}")


if __name__ == "__main__":
    main()
