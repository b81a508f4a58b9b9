"""`verify`, `explain`, `enroll`, `calibrate` and `export`."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from twincaps.data.cache import prepare_samples
from twincaps.data.image_set import Sample
from twincaps.errors import TwincapsError
from twincaps.files import PathLike
from twincaps.formats.output_record import Provenance, contents
from twincaps.formats.outputs import OutputFile
from twincaps.formats.shipped import model_path
from twincaps.images.listing import given_files, images_by_class
from twincaps.models.devices import pick_device
from twincaps.models.model_file import Contents, load_contents, model_file
from twincaps.privacy import file_name
from twincaps.progress import log
from twincaps.recognition.enrolling import read_folder
from twincaps.recognition.index import Index
from twincaps.recognition.meanings import FILE_NAME


def verify(arguments: Namespace) -> None:
    model = opened(arguments.model, arguments).model
    embeddings = model.embed([model.preparation.stacked([arguments.first, arguments.second])])
    score = model.scores(*embeddings.split(1)).cpu().double()
    same = score > model.calibration.threshold(1, arguments.false_accept)
    verdict = "same" if same else "different"
    print(f"{verdict}  probability {float(score.sigmoid()):.3f}  score {float(score):.2f}")


def explain(arguments: Namespace) -> None:
    from twincaps.recognition.explaining import explained
    from twincaps.reporting.explanation import explanation_page

    given = [arguments.first, arguments.second]
    source, inputs = (
        Provenance("explain", given, contents(given)),
        [*given, model_path(arguments.model)],
    )
    out = arguments.html and OutputFile(arguments.html, source, inputs, arguments.overwrite)
    model = opened(arguments.model, arguments).model
    found = explained(model, model.preparation.stacked(given))
    print(f"probability {found.probability:.3f}  score {found.score:.2f}")
    for name, part in found.parts.items():
        print(f"{part:+8.2f}  {name}")
    if out:
        out.write(explanation_page(found, list(map(file_name, given)), model.name))


def enroll(arguments: Namespace) -> None:
    pool = given_files(arguments.unlabelled)
    classes, out = _classes(arguments, "enroll", [], pool)
    model = opened(arguments.model, arguments).model
    index = Index(model, read_folder(arguments.folder, model, classes))
    used = len(pool) - len(index.adapt(pool)) if pool else 0
    out.write(index.stored())
    count = len(index.references.labels)
    learnt = f", and what {used:,} unlabelled pictures taught," * bool(pool)
    print(f"Saved {count:,} references of {len(classes):,} classes{learnt} in {arguments.out}")


def calibrate(arguments: Namespace) -> None:
    from twincaps.recognition import calibrating

    classes, out = _classes(arguments, "calibrate", [model_path(arguments.model)])
    samples = [Sample.of_file(path, label) for label, paths in classes.items() for path in paths]
    model, references, adaptation = opened(arguments.model, arguments)
    images, skipped = prepare_samples(samples, model.preparation)
    for reason in skipped:
        log.warning("Skipped %s", reason)
    check = calibrating.calibrate(model, images, arguments.false_accept)
    out.write(model_file(model, references, adaptation))
    print(f"Calibrated on {len(images):,} images of {len(images.members):,} classes.")
    print(f"Saved {arguments.out}")
    if images.class_sizes.max() < 2:
        print("No class has two images, so only the thresholds were fitted.")
    if check:
        print(
            f"On classes held out of the fit, {check.rate:.1%} of unknowns were accepted "
            f"(95% interval {check.low:.1%} to {check.high:.1%}) among "
            f"{check.classes} classes. "
            f"The target is {arguments.false_accept:.1%}."
        )
    else:
        print(
            "These are too few to tell what false-accept rate the thresholds reach, so the model's "
            "own were kept wherever they are more cautious. It takes "
            f"{calibrating.MIN_CLASSES_TO_TELL} classes and "
            f"{calibrating.MIN_EXPECTED_ACCEPTS / arguments.false_accept:.0f} images."
        )
    if skipped:
        raise TwincapsError(f"{len(skipped)} images could not be used.")


def export(arguments: Namespace) -> None:
    from twincaps.recognition.onnx_export import onnx_file

    given = [model_path(arguments.model)]
    out = OutputFile(
        arguments.out, Provenance("export", given, contents(given)), given, arguments.overwrite
    )
    out.write(onnx_file(opened(arguments.model, arguments).model))
    print(f"Saved {arguments.out}")


def opened(path: PathLike | None, arguments: Namespace) -> Contents:
    found = load_contents(path, arguments.trust)
    found.model.to(pick_device(arguments.device))
    return found


def _classes(
    arguments: Namespace, kind: str, models: list[Path], pool: Sequence[str] = ()
) -> tuple[dict[str, list[Path]], OutputFile]:
    classes = images_by_class(arguments.folder)
    pictures = [path for paths in classes.values() for path in paths]
    source = Provenance(kind, [arguments.folder, *models], contents(models), contents(pictures))
    inputs = [model_path(arguments.model), arguments.folder / FILE_NAME, *pictures, *pool]
    return classes, OutputFile(arguments.out, source, inputs, arguments.overwrite)
