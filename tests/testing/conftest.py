import importlib.util
import itertools
import sys

import pytest

from fsmgen.compiler import compile_spec

_serial_numbers = itertools.count()


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """From a spec's text to its module, imported from a project of its own."""
    built = {}

    def build(text):
        if text not in built:
            root = tmp_path_factory.mktemp("project")
            (root / "specs").mkdir()
            (root / "specs/m.fsm").write_text(text, encoding="utf-8")
            compilation = compile_spec(text, "specs/m.fsm")
            assert compilation.draft, compilation.diagnostics
            (root / "m.py").write_text(compilation.draft.text, encoding="utf-8")
            name = f"built_{next(_serial_numbers)}"
            found = importlib.util.spec_from_file_location(name, root / "m.py")
            built[text] = sys.modules[name] = importlib.util.module_from_spec(found)
            found.loader.exec_module(built[text])
        return built[text]

    return build
