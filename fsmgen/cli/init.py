"""`fsmgen init`: a first spec, its module, settings and a test. Nothing is overwritten."""

from __future__ import annotations

import argparse
import os
from importlib.util import find_spec
from pathlib import Path

from fsmgen.build.errors import Failure
from fsmgen.build.files import absolute, shown, write_atomically
from fsmgen.build.project import build
from fsmgen.build.settings import SETTINGS_FILE, load_settings
from fsmgen.build.starter import add_settings, starter_files

EXAMPLE = "fsmgen init"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        nargs="?",
        type=Path,
        default=Path(),
        metavar="DIR",
        help="the project's folder (default: this one)",
    )


def run(args: argparse.Namespace) -> int:
    root = absolute(args.folder)
    root.mkdir(parents=True, exist_ok=True)
    verb = "added settings to" if add_settings(root) else "kept"
    print(verb, shown(root / SETTINGS_FILE))
    settings = load_settings(root)
    files = starter_files(settings)
    spec = next(iter(files))
    if os.path.lexists(spec):
        # The test is written for the starter spec, which this may not be.
        print("kept", shown(spec))
        return 0
    for file, text in files.items():
        if os.path.lexists(file):
            print("kept", shown(file))
        else:
            write_atomically(file, text)
            print("wrote", shown(file))
    outcome = build(settings._replace(typecheck=False), [spec])
    if outcome.count_of("error"):
        raise Failure(outcome.findings, files[spec])
    for change in outcome.changes:
        print("wrote", shown(change.file))
    test = "run" if find_spec("pytest") else "install pytest, run"
    print(
        f"\nNext: {test} `python -m pytest`, edit {shown(spec)},"
        " and run `fsmgen build`."
    )
    return 0
