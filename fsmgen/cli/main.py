"""The `fsmgen` command. It imports only the module of the command that was chosen."""

from __future__ import annotations

import argparse
import atexit
import gc
import importlib
import io
import os
import re
import sys
from collections.abc import Collection, Sequence
from typing import NoReturn

COMMANDS = {
    "build": "Compile specs to typed Python modules.",
    "check": "Report what a build would find, and write nothing.",
    "run": "Step through a machine in virtual time.",
    "import": "Turn an SCXML or Agent Service file into a spec.",
    "verify": "Prove or refute a spec's checks.",
    "diagram": "Draw a spec as Mermaid, DOT or SVG.",
    "fmt": "Format specs in the one style.",
    "lsp": "Serve an editor over the Language Server Protocol.",
    "init": "Add a first spec, settings and a test to a project.",
    "instances": "List the instances in a store.",
    "history": "Show the steps of a stored instance.",
    "work": "Run a store's due timers, tasks and actions.",
    "retry": "Try a store's failed work again.",
    "upgrade": "Bring stored instances up to their machine's version.",
    "chat": "Talk to an imported agent.",
}

# What a shell reports for a process that SIGINT or SIGPIPE ended.
_INTERRUPTED = 130
_PIPE_CLOSED = 141


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        # argparse repeats a misplaced argument, and a store's URL may hold a password.
        super().error(re.sub(r"[\w+]*://\S*", "<URL>", message))


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        status = _dispatch(sys.argv[1:] if argv is None else argv)
        print(end="", flush=True)  # Unlike a flush, this allows for a closed stream.
        return status
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes both streams once more as it exits.
        nowhere = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, sys.stdout.fileno())
        os.dup2(nowhere, sys.stderr.fileno())
        return _PIPE_CLOSED


def _dispatch(argv: Sequence[str]) -> int:
    parser = _parser(COMMANDS.keys() & argv[:1])
    try:
        args = parser.parse_args(argv)
        if args.command:
            return _run(args)
        if args.show_version:
            from importlib.metadata import version

            print(f"fsmgen {version('fsmgen')}")
        elif args.completion:
            import shtab

            print(shtab.complete(_parser(COMMANDS), args.completion))
        else:
            parser.print_help(sys.stderr)
            return 2
        return 0
    except SystemExit as stop:
        if not isinstance(stop.code, int):
            raise
        return stop.code


def _run(args: argparse.Namespace) -> int:
    from fsmgen.build.errors import Failure
    from fsmgen.cli.rendering import print_failure

    # Syntax trees are many small objects. Collecting often would walk them all each
    # time, and collecting at exit is wasted.
    gc.set_threshold(200_000, 30, 30)
    atexit.register(gc.freeze)
    try:
        status: int = args.run_command(args)
        return status
    except Failure as failure:
        print_failure(failure)
        return failure.exit_status
    except BrokenPipeError:
        raise
    except OSError as error:
        print_failure(Failure(str(error)))
        return 1


def _parser(chosen: Collection[str]) -> argparse.ArgumentParser:
    """The `chosen` commands with their arguments; or else all, with only a summary."""
    parser = _Parser(
        prog="fsmgen",
        description="Compile statechart specs to typed Python.",
        epilog="`fsmgen COMMAND --help` gives a command's options and an example.",
    )
    parser.add_argument(
        "--version", dest="show_version", action="store_true", help="show the version"
    )
    parser.add_argument(
        "--completion",
        choices=("bash", "zsh", "fish", "tcsh"),
        help="print a completion script for this shell",
    )
    commands = parser.add_subparsers(
        title="commands", dest="command", metavar="COMMAND"
    )
    for name in chosen or COMMANDS:
        summary = COMMANDS[name]
        command = commands.add_parser(
            name,
            help=summary,
            description=summary,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        if chosen:
            module_name = "import_" if name == "import" else name
            module = importlib.import_module(f"fsmgen.cli.{module_name}")
            module.add_arguments(command)
            command.epilog = f"example:\n  {module.EXAMPLE}"
            command.set_defaults(run_command=module.run)
    return parser
