"""What the real Mermaid and the real Graphviz make of the diagrams."""

import json
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from fsmgen.diagrams import render
from fsmgen.diagrams.chart import chart_of
from tests.diagrams.samples import (
    AWKWARD,
    DEEP_START,
    HOSTILE,
    HOSTILE_TEXTS,
    RESERVED,
    machine_of,
)
from tests.editors.tools import EXAMPLES, installed, needs_graphviz, node
from tests.syntax.samples import EVERYTHING

HERE = Path(__file__).parent
SPECS = {
    "awkward": AWKWARD,
    "hostile": HOSTILE,
    "deep_start": DEEP_START,
    "reserved": RESERVED,
    "everything": EVERYTHING,
    **EXAMPLES,
}
SVG = "{http://www.w3.org/2000/svg}"


def shapes(outer):
    yield outer
    for child in outer.children:
        yield from shapes(child)


def squeezed(text):
    """Each renderer breaks lines in its own way."""
    return "".join(text.split())


def assert_all_is_shown(name, shown):
    chart = chart_of(machine_of(SPECS[name]))
    wanted = [each.title for each in shapes(chart) if each is not chart]
    wanted += ["".join(each.lines) for each in shapes(chart)]
    wanted += ["".join(a.lines) for each in shapes(chart) for a in each.arrows]
    if name == "hostile":
        wanted += HOSTILE_TEXTS
    assert [each for each in wanted if squeezed(each) not in squeezed(shown)] == []


def inside(inner, outer):
    starts = all(outer[side] <= inner[side] for side in ("left", "top"))
    return starts and all(inner[side] <= outer[side] for side in ("right", "bottom"))


def assert_nesting_is_true(name, rectangles):
    _, *drawn = shapes(chart_of(machine_of(SPECS[name])))
    boxes = {each: rectangles[each.id] for each in drawn if each.title}
    for shape, box in boxes.items():
        around = {each for each in boxes if inside(box, boxes[each])}
        assert around == {shape, *shape.ancestors()[:-1]}, (name, shape.id)


@pytest.fixture(scope="module", params=["mermaid", "mermaid-11"])
def mermaid_pictures(request, tmp_path_factory):
    modules, chromium = installed("FSMGEN_TEST_NODE"), shutil.which("chromium")
    if not chromium:
        pytest.skip("needs Chromium")
    folder = tmp_path_factory.mktemp("mermaid")
    for name, text in SPECS.items():
        source = "%% A build puts a comment here.\n" + render(machine_of(text))
        (folder / f"{name}.mmd").write_text(source, encoding="utf-8")
    script = f"{modules}/{request.param}/dist/mermaid.min.js"
    node(HERE / "draw_mermaid.cjs", chromium, script, *folder.iterdir())
    return {each.stem: json.loads(each.read_bytes()) for each in folder.glob("*.json")}


def test_mermaid_shows_every_word_and_arrow_and_obeys_no_label(mermaid_pictures):
    assert mermaid_pictures.keys() == SPECS.keys()
    for name, picture in mermaid_pictures.items():
        assert "error" not in picture, name
        assert_all_is_shown(name, picture["text"])
        assert_nesting_is_true(name, picture["boxes"])
        written = render(machine_of(SPECS[name])).count(" --> ")
        assert picture["arrows"] == written, name
        assert not {"a", "b", "em", "h1", "img", "li", "script", "strong"} & {
            *picture["tags"]
        }


@needs_graphviz
@pytest.mark.parametrize("name", SPECS)
def test_graphviz_shows_every_word_and_arrow_and_obeys_no_label(name):
    source = "// A build puts a comment here.\n" + render(
        machine_of(SPECS[name]), "dot"
    )
    drawn = subprocess.run(["dot", "-Tsvg"], input=source.encode(), capture_output=True)
    assert (drawn.returncode, drawn.stderr) == (0, b"")
    svg = ElementTree.fromstring(drawn.stdout)
    assert_all_is_shown(
        name, "".join(each.text or "" for each in svg.iter(SVG + "text"))
    )
    edges = [each for each in svg.iter(SVG + "g") if each.get("class") == "edge"]
    arrowheads = [each for edge in edges for each in edge.iter(SVG + "polygon")]
    chart = chart_of(machine_of(SPECS[name]))
    assert len(arrowheads) == sum(len(each.arrows) for each in shapes(chart))
    assert not [*svg.iter(SVG + "a"), *svg.iter(SVG + "image")]
