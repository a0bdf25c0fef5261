from xml.etree import ElementTree

import pytest

from fsmgen.cli.main import main
from tests.diagrams.samples import AWKWARD
from tests.editors.tools import needs_graphviz
from tests.syntax.samples import EVERYTHING


@pytest.fixture
def draw(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def draw(text, *options, status=0):
        (tmp_path / "spec.fsm").write_text(text, encoding="utf-8")
        assert main(["diagram", "spec.fsm", *options]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return draw


@pytest.mark.parametrize("notation", ["mermaid", "dot"])
def test_every_feature_is_drawn(draw, notation):
    drawn = draw(EVERYTHING, "--format", notation)
    for text in (
        "Booking(carrier)",
        "Moving (parallel)",
        " Last",
        "packed [is_bulky",
        "after 1.5h",
        "run book(carrier) as booking",
        "entry / attempts += 1",
        "defer pack, resume",
        "finished Moving (local)",
        "any state",
    ):
        assert text in drawn


def test_mermaid_is_the_default_and_numbers_rival_guards(draw):
    drawn = draw(AWKWARD)
    assert drawn.startswith("stateDiagram-v2\n")
    assert "\n  First --> Inner : after 2s\n" in drawn
    places = [drawn.index(each) for each in ("a [1#58; ", "a [2#58; ", "a [else]")]
    assert places == sorted(places)


@needs_graphviz
def test_the_name_of_the_file_picks_the_format(draw, tmp_path):
    for name, start in {"a.gv": "digraph", "a.SVG": "<?xml", "a.mmd": "state"}.items():
        assert draw(AWKWARD, "-o", name) == ""
        assert (tmp_path / name).read_text(encoding="utf-8").startswith(start)


@needs_graphviz
@pytest.mark.parametrize(("size", "signs"), [(10, 0), (100, 96)])
def test_in_a_large_chart_a_long_arrow_ends_at_a_sign(draw, size, signs):
    states = (
        f"state S{n} {{ on next -> S{(n + 1) % size}; on reset -> S0 }}\n"
        for n in range(size)
    )
    text = "machine M\nevent next\nevent reset\n" + "".join(states)
    words = [*ElementTree.fromstring(draw(text, "--format", "svg")).itertext()]
    assert words.count("go to S0") == signs
    assert sum("reset" in each for each in words) == size


def test_svg_says_what_it_needs(draw, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "SVG needs Graphviz" in draw(AWKWARD, "--format", "svg", status=1)


def test_a_faulty_spec_gets_its_findings_and_no_picture(draw, tmp_path):
    found = draw("machine M\nstate A { always -> B }", "-o", "a.mmd", status=1)
    assert found.startswith("spec.fsm:2:21: error:")
    assert not (tmp_path / "a.mmd").exists()


@pytest.mark.parametrize("name", ["spec.fsm", "picture.png"])
def test_a_file_that_is_no_diagram_is_not_written(draw, tmp_path, name):
    draw(AWKWARD, "-o", name, status=2)
    assert [each.read_text("utf-8") for each in tmp_path.iterdir()] == [AWKWARD]
