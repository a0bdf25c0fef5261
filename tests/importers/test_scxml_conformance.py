"""The public suites, found through FSMGEN_SHARED, through `import` and `run --json`."""

import json
import os
from pathlib import Path

import pytest

from fsmgen.cli.main import main
from fsmgen.formatter import format_spec

SHARED = os.environ.get("FSMGEN_SHARED")
SUITES = Path(SHARED or "", "conformance")
CHARTS = sorted(SUITES.rglob("*.scxml")) if SHARED else []
UNTRANSLATABLE = "qt-ftpclient"

pytestmark = pytest.mark.skipif(not CHARTS, reason="FSMGEN_SHARED has no suites")


def charts(*suites):
    return [
        pytest.param(chart, id=chart.relative_to(SUITES).as_posix())
        for chart in CHARTS
        if chart.relative_to(SUITES).parts[0] in suites
    ]


@pytest.mark.parametrize("chart", charts("scion", "edge"))
def test_the_states_after_each_event(chart, replay):
    script = json.loads(chart.with_suffix(".json").read_text())
    inputs, expected = [], [script["initialConfiguration"]]
    for step in script["events"]:
        inputs += [{"advance": step.get("after", 0) / 1000}]
        inputs += [{"event": step["event"]["name"]}]
        expected.append(step["nextConfiguration"])
    answers = replay(chart, inputs, [each["event"] for each in inputs[1::2]])
    assert [set(each["active"]) for each in answers[::2]] == list(map(set, expected))


@pytest.mark.parametrize("chart", charts("w3c"))
def test_it_ends_in_pass(chart, replay):
    assert replay(chart, [{"advance": 3600}])[-1]["active"] == ["pass"]


def test_an_event_expression_is_named_with_its_line(capsys):
    assert main(["import", str(SUITES / "real" / f"{UNTRANSLATABLE}.scxml")]) == 1
    out, err = capsys.readouterr()
    assert out == ""
    assert ".scxml:30:17: error:" in err and "eventexpr" in err


def test_every_imported_spec_is_formatted_and_builds(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for number, chart in enumerate(CHARTS):
        if chart.stem != UNTRANSLATABLE:
            spec = Path(f"specs/case{number}.fsm")
            assert main(["import", str(chart), "-o", str(spec)]) == 0
            assert format_spec(spec.read_text("utf-8")) == spec.read_text("utf-8")
    assert main(["build"]) == 0, capsys.readouterr().err
    assert len(list(Path("generated").glob("case*.py"))) == len(CHARTS) - 1
