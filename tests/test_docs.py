"""Runs the examples of the README and of each page in docs/, in an empty project.

- An `fsm` block with a `machine` line is saved in specs/ and built. Any other must parse.
- A `python` block that starts `# file: PATH` is saved there.
- One that starts `# needs: SOMETHING` runs only where the tests have that server.
- The others run in order, as one script. A line that ends `# error: TEXT` is left out of
  the run, and mypy must report TEXT on it, and nothing on any other line.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from fsmgen.diagnostics import Report
from fsmgen.model.names import snake_case
from fsmgen.syntax import parse

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
MACHINE = re.compile(r"^machine (\w+)", re.MULTILINE)
EXPECTED_ERROR = re.compile(r"^( *).*# error: (.*)$", re.MULTILINE)
# The addresses that the pages use, and the variables that hold the test servers' own.
SERVERS = {
    "127.0.0.1:7233": "FSMGEN_TEST_TEMPORAL_ADDRESS",
    "postgresql://shop@db.example.org/shop": "FSMGEN_TEST_POSTGRES_URL",
}


def blocks(page, language):
    found = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [text for kind, text in found if kind == language]


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def python(project, *arguments):
    return subprocess.run(
        [sys.executable, *arguments], cwd=project, capture_output=True, text=True
    )


def lay_out(page, project):
    """Save the page's files, and return its script."""
    for text in blocks(page, "fsm"):
        if header := MACHINE.search(text):
            save(project / "specs" / f"{snake_case(header[1])}.fsm", text)
        else:
            report = Report(page.name)
            parse(f"machine Fragment\n{text}", report)
            assert not report.diagnostics, text
    script = ""
    for text in blocks(page, "python"):
        if named := re.match(r"# file: (\S+)", text):
            save(project / named[1], text)
        elif text.startswith("# needs:"):
            compile(text, page.name, "exec")
            for address, variable in SERVERS.items():
                if address in text and variable in os.environ:
                    script += text.replace(address, os.environ[variable])
        else:
            script += text
    return script


@pytest.mark.parametrize(
    "page",
    [each for each in PAGES if blocks(each, "fsm") or blocks(each, "python")],
    ids=lambda page: page.stem,
)
def test_examples_run(page, tmp_path):
    script = lay_out(page, tmp_path)
    if (tmp_path / "specs").exists():
        built = python(tmp_path, "-m", "fsmgen", "build")
        assert built.returncode == 0, built.stderr
    (tmp_path / "generated").mkdir(exist_ok=True)
    for module in (ROOT / "generated").glob("*.py"):
        if not (tmp_path / "generated" / module.name).exists():
            shutil.copy(module, tmp_path / "generated")

    save(tmp_path / "page.py", EXPECTED_ERROR.sub(r"\1pass", script))
    ran = python(tmp_path, "page.py")
    assert ran.returncode == 0, ran.stderr

    if errors := list(EXPECTED_ERROR.finditer(script)):
        save(tmp_path / "page.py", script)
        cache = Path(os.environ["FSMGEN_MYPY_CACHE"]) / "docs"
        said = python(tmp_path, "-m", "mypy", "--cache-dir", cache, "page.py").stdout
        expected = {script.count("\n", 0, e.start()) + 1: e[2] for e in errors}
        found = re.findall(r"page.py:(\d+): error: (.*)", said)
        assert {int(line) for line, _ in found} == expected.keys(), said
        assert {
            int(n) for n, text in found if expected[int(n)] in text
        } == expected.keys(), said


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    prose = re.sub("`.*?`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [each for each in targets if not (page.parent / each).exists()] == []
