"""The output that the manual shows is what the tools give."""

import re

from fsmgen.diagrams import render
from fsmgen.formatter import format_spec
from tests.diagrams.samples import machine_of
from tests.editors.tools import ROOT


def blocks(page):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(r"^```(?:fsm|mermaid)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def test_the_diagram():
    spec, diagram = blocks("docs/diagrams.md")
    assert render(machine_of(spec)) == diagram


def test_the_readmes_diagram():
    spec = (ROOT / "specs/fetcher.fsm").read_text(encoding="utf-8")
    assert render(machine_of(spec)) == blocks("README.md")[-1]


def test_the_style():
    messy, tidy = blocks("docs/editors.md")
    assert format_spec(messy) == tidy
