"""A temporary project, and ways to run the command in it."""

import json
import os
import subprocess
import sys
from typing import NamedTuple

import pytest

from fsmgen.cli.main import main

LIGHT = """\
machine Light

event flip

state Off { on flip -> On }
state On { on flip -> Off }
"""

BROKEN = LIGHT.replace("-> On", "-> Onn")
WARNS = LIGHT + "event unheard\n"

GATE = """\
machine Gate

from helpers import limit

context(count: int = 0)

event enter

state Open { on enter if count < limit() { count += 1 } }
"""

HELPERS = "def limit() -> int:\n    return 3\n"


class Result(NamedTuple):
    status: int
    out: str
    err: str


class Project:
    def __init__(self, root, capsys):
        self.root = root
        self._capsys = capsys

    def write(self, path, text):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode() if isinstance(text, str) else text)
        return file

    def read(self, path):
        return (self.root / path).read_text(encoding="utf-8")

    def files(self, folder="."):
        """The bytes of each file below `folder`, by its path from there."""
        top = self.root / folder
        return {
            file.relative_to(top).as_posix(): file.read_bytes()
            for file in top.rglob("*")
            if file.is_file()
        }

    def run(self, *arguments):
        status = main(arguments)
        return Result(status, *self._capsys.readouterr())

    def build(self, *arguments):
        """A build that must succeed. It leaves out mypy, which most tests do not need."""
        result = self.run("build", "--no-typecheck", *arguments)
        assert result.status == 0, result.err
        return result

    def findings(self, *arguments):
        return json.loads(self.run(*arguments, "--format", "json").out)

    def start(self, *arguments, prefix=(), env=None, **options):
        """Start the command in a process of its own."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [*prefix, sys.executable, "-m", "fsmgen", *arguments],
            env=os.environ | (env or {}),
            encoding="utf-8",
            **{"cwd": self.root, **pipes, **options},
        )

    def spawn(self, *arguments, **options):
        return finish(self.start(*arguments, **options))

    def python(self, code):
        """What `code` prints when it is run in the project."""
        return subprocess.check_output(
            [sys.executable, "-c", code], cwd=self.root, encoding="utf-8"
        ).strip()


def finish(process):
    out, err = process.communicate()
    return Result(process.returncode, out, err)


@pytest.fixture
def project(tmp_path, tmp_path_factory, monkeypatch, capsys):
    root = tmp_path / "mon projet é"
    root.mkdir()
    monkeypatch.chdir(root)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    shared = tmp_path_factory.getbasetemp() / "mypy-cache"
    monkeypatch.setenv("FSMGEN_MYPY_CACHE", str(shared))
    return Project(root, capsys)
