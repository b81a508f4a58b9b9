"""`twincaps learn`."""

from argparse import Namespace

from twincaps.books.formats.page_paths import page_paths, pictures_of
from twincaps.books.layout.network import LineFinder
from twincaps.books.learning.learner import Learner
from twincaps.books.learning.sources import load_sources
from twincaps.books.network import load_network, network_path
from twincaps.books.reading.lines_file import lines_path
from twincaps.books.reading.reader import reader_files
from twincaps.formats.output_record import Provenance, contents
from twincaps.formats.outputs import Outputs
from twincaps.formats.shipped import model_path
from twincaps.models.devices import keep_freed_memory, pick_device
from twincaps.reporting.escaping import for_terminal


def learn(arguments: Namespace) -> None:
    device, pages = pick_device(arguments.device), page_paths(arguments.pages)
    opened = load_sources(
        arguments.sources,
        arguments.characters,
        arguments.model,
        device,
        arguments.trust,
        arguments.checked,
        arguments.text,
    )
    inputs = [
        *opened.files,
        *pages,
        *pictures_of([*pages, *map(str, opened.typed.pages)]),
        model_path(arguments.model),
        network_path("line_finder", arguments.line_finder),
        network_path("line_reader", arguments.line_reader),
    ]
    # Typed text is left out, since correcting it makes no other book.
    texts = {*opened.typed.texts, *arguments.text}
    members = contents(pictures_of(str(each) for each in opened.files if each not in texts))
    source = Provenance("learn", arguments.sources, contents(pictures_of(pages)), members)
    outputs, lines = (
        Outputs(arguments.out.parent, inputs, arguments.overwrite),
        lines_path(arguments.out),
    )
    outputs.check([arguments.out.name, lines.name], source)
    finder = load_network(LineFinder, arguments.line_finder).to(device)
    keep_freed_memory()
    learner = Learner(finder, arguments.direction, arguments.steps, arguments.line_reader)
    reader = learner.from_sources(opened, pages)
    files = reader_files(reader.state, arguments.out)
    outputs.write({path.name: content for path, content in files.items()}, source)
    print(for_terminal(f"Saved a reader of {len(reader.labels):,} classes in {arguments.out}"))
    if lines in files:
        print(for_terminal(f"The lines that it learnt from are in {lines}. It reads without them."))
