"""The programs from outside that the tests of diagrams and editors need."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
GRAMMAR = ROOT / "grammar"
EXAMPLES = {
    path.stem: path.read_text(encoding="utf-8")
    for path in sorted(ROOT.glob("specs/*.fsm"))
}

needs_graphviz = pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")


def installed(variable):
    if variable not in os.environ:
        pytest.skip(f"needs {variable}, which .ci/servers/tools.sh installs and sets")
    return Path(os.environ[variable])


def node(*arguments, input=""):
    return subprocess.run(
        ["node", *arguments],
        env={**os.environ, "NODE_PATH": str(installed("FSMGEN_TEST_NODE"))},
        input=input,
        stdout=subprocess.PIPE,
        encoding="utf-8",
        check=True,
    ).stdout
