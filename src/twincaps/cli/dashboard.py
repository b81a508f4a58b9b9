"""`twincaps dashboard`."""

from argparse import Namespace

from twincaps.reporting.dashboard import save_view


def dashboard(arguments: Namespace) -> None:
    print(save_view(arguments.project, arguments.entity))
