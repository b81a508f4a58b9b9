"""`twincaps serve`: open a workspace, and answer on loopback until stopped."""

import os
import socket
import sys
import threading
import webbrowser
from argparse import Namespace
from contextlib import closing
from importlib.util import find_spec

from twincaps.books.layout.network import LineFinder
from twincaps.books.network import load_network
from twincaps.books.reading.network import LineReader
from twincaps.books.web.secret import redirect_file, secret_of
from twincaps.books.workspace.background.process import Background, Settings
from twincaps.books.workspace.manuscript import Manuscript
from twincaps.books.workspace.storage.workspace import Workspace
from twincaps.cli.model_commands import opened
from twincaps.errors import TwincapsError
from twincaps.progress import log

USUAL_PORT = 8642


def serve(arguments: Namespace) -> None:
    if not all(map(find_spec, ("fastapi", "uvicorn", "python_multipart"))):
        raise TwincapsError('The page needs the extra `web`. In the checkout: pip install ".[web]"')
    import uvicorn

    from twincaps.books.web.app import application

    model, references, _ = opened(arguments.model, arguments)
    finder = load_network(LineFinder, arguments.line_finder).to(model.device)
    load_network(LineReader, arguments.line_reader)  # so that a bad one is refused now
    if references:
        log.warning("The references in %s are not used: a workspace has its own.", arguments.model)
    with closing(Workspace(arguments.workspace)) as workspace, _listening(arguments.port) as ours:
        port = ours.getsockname()[1]
        secret = secret_of(folder := workspace.folder.path)
        background = Background(_settings(arguments))
        app = application(Manuscript(workspace, model, finder), background, port, secret)
        address = f"http://127.0.0.1:{port}/?token={secret}"
        print(address, flush=True)
        log.info("Your work is saved in %s as you go. Ctrl+C stops.", folder.absolute())
        if not arguments.no_browser:
            redirect = redirect_file(folder, address).as_uri()
            threading.Thread(target=webbrowser.open, args=[redirect], daemon=True).start()
        sys.setswitchinterval(0.001)  # so that a change need not wait for a page's reading
        config = uvicorn.Config(app, log_level="warning", ws="none", proxy_headers=False)
        background.start()
        try:
            uvicorn.Server(config).run([ours])
        finally:
            background.stop()


def _settings(arguments: Namespace) -> Settings:
    given = {name: getattr(arguments, name) for name in ("model", "line_finder", "line_reader")}
    files = {name: file and os.fspath(file) for name, file in given.items()}
    folder = os.fspath(arguments.workspace)
    return Settings(
        folder, **files, trust=arguments.trust, device=arguments.device, steps=arguments.steps
    )


def _listening(port: int | None) -> socket.socket:
    """With no port, the usual one if it is free, and otherwise any."""
    try:
        ours = socket.create_server(("127.0.0.1", USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listening(0)
        reason = os.strerror(error.errno or 0)
        raise TwincapsError(f"Cannot use port {port}: {reason}. Choose another.") from error
    # Otherwise each answer's body waits 40 ms for the browser to acknowledge its headers.
    ours.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return ours
