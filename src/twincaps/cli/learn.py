"""`twincaps learn`."""

from argparse import Namespace

from twincaps.cli.inputs import named_pictures
from twincaps.formats.network_file import load_network
from twincaps.formats.outputs import OutputFile, Source
from twincaps.formats.picture_files import page_paths
from twincaps.formats.reader_file import reader_bytes
from twincaps.formats.shipped import model_path, network_path
from twincaps.models.allocator import keep_freed_memory
from twincaps.models.devices import pick_device
from twincaps.models.line_finder import LineFinder
from twincaps.pages.learning.learning import Learner
from twincaps.pages.learning.opening import opened_sources
from twincaps.reporting.escaping import for_terminal


def learn(arguments: Namespace) -> None:
    device, pages = pick_device(arguments.device), page_paths(arguments.pages)
    opened = opened_sources(
        arguments.sources, arguments.characters, arguments.model, device, arguments.trust
    )
    inputs = [
        *opened.files,
        *pages,
        *named_pictures([*pages, *map(str, opened.typed.pages)]),
        model_path(arguments.model),
        network_path("line_finder", arguments.line_finder),
        network_path("line_reader", arguments.line_reader),
    ]
    out = OutputFile(arguments.out, Source("learn", arguments.sources), inputs, arguments.overwrite)
    finder = load_network(LineFinder, arguments.line_finder).to(device)
    keep_freed_memory()
    learner = Learner(finder, arguments.direction, arguments.steps, arguments.line_reader)
    reader = learner.from_sources(opened, pages)
    out.write(reader_bytes(reader.learnt))
    print(for_terminal(f"Saved a reader of {len(reader.labels):,} classes in {arguments.out}"))
