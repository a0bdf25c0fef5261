import os
import sys

import pytest

IN_MEMORY = "_fsmgen_in_memory_"


@pytest.fixture(scope="session", autouse=True)
def shared_mypy_cache(tmp_path_factory):
    """Spares each test's build a fresh analysis of the standard library."""
    with pytest.MonkeyPatch.context() as patch:
        cache = tmp_path_factory.getbasetemp() / "mypy-cache"
        patch.setenv("FSMGEN_MYPY_CACHE", str(cache))
        yield


@pytest.fixture(autouse=True)
def clean_imports(monkeypatch):
    """Loading a spec makes it, and its project, importable: undo that after a test."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    before = set(sys.modules)
    yield
    for name in set(sys.modules) - before:
        own_name = getattr(sys.modules[name], "__name__", "")
        if own_name != name and own_name.startswith(IN_MEMORY):
            del sys.modules[name]
            package, _, attribute = name.rpartition(".")
            if package in sys.modules:
                vars(sys.modules[package]).pop(attribute, None)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _unless_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _unless_skipped((yield))


def _unless_skipped(report):
    """CI has every server and tool, so a skip there means that one went missing."""
    if report.skipped and os.environ.get("FSMGEN_TEST_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skips are not allowed here: {report.longrepr}"
    return report
