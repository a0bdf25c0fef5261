"""`fsmgen lsp`: serve an editor on standard input and output."""

from __future__ import annotations

import argparse
import gc
import signal
import sys

EXAMPLE = "fsmgen lsp"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--stdio",
        action="store_true",
        help="changes nothing; many editors pass it to every server",
    )


def run(args: argparse.Namespace) -> int:
    # pygls is slow to import, and help and shell completion load this module too.
    from fsmgen.lsp.features import create_server

    server = create_server()
    # Unlike other commands this one lasts, and must free the models of earlier edits.
    gc.freeze()
    gc.set_threshold(500_000, 5, 2)
    # On KeyboardInterrupt, pygls would wait for the thread that reads standard input.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # pygls closes the stream that it is given.
    server.start_io(stdout=open(sys.stdout.fileno(), "wb", closefd=False))
    return 0
