"""Running a spec without building it."""

import pytest

from fsmgen.build.errors import Failure
from fsmgen.build.loading import load_text
from tests.build.projects import BROKEN, GATE, LIGHT


def test_specs_loaded_together_keep_their_own_classes():
    first, second = (
        load_text(LIGHT + f"context(level: {kind} = {value})\n").module
        for kind, value in [("int", "1"), ("str", '"one"')]
    )
    for module in (first, second):
        assert module.from_json(module.to_json(module.start())) == module.start()


def test_errors_arrive_as_a_failure():
    with pytest.raises(Failure, match=r"^lamp.fsm:5:24: error") as caught:
        load_text(BROKEN, "lamp.fsm")
    assert caught.value.source == BROKEN


def test_an_exception_while_loading_is_located():
    with pytest.raises(Failure, match="spec.fsm:7:14: .*ZeroDivisionError"):
        load_text(LIGHT + "const HALF = 1 / 0\n")


@pytest.mark.parametrize("built", [False, True])
def test_the_projects_modules_see_the_loaded_classes(project, built):
    project.write("specs/site/gate.fsm", GATE)
    project.write("src/helpers.py", "from generated.site import gate\nlimit = int\n")
    if built:
        project.build()
    code = (
        "from pathlib import Path; from fsmgen.build.loading import load_spec;"
        "module = load_spec(Path('specs/site/gate.fsm')).module; import helpers;"
        "from generated.site.gate import Open;"
        "print(helpers.gate is module, Open is module.Open)"
    )
    assert project.python(code) == "True True"
