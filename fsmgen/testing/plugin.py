"""`pytest --fsm-coverage`. Every pytest run imports this, so it loads little itself."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from fsmgen.testing.coverage import Coverage

_KEY = "fsmgen_taken"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("fsmgen")
    group.addoption(
        "--fsm-coverage",
        action="store_true",
        help="report the transitions of the project's specs that no test took",
    )
    group.addoption(
        "--fsm-fail-under",
        type=float,
        metavar="PERCENT",
        help="report likewise, and fail if the tests took less of them than this",
    )


def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    least = config.getoption("fsm_fail_under")
    if config.getoption("fsm_coverage") or least is not None:
        coverage = _project_coverage(config).__enter__()
        config.add_cleanup(coverage.__exit__)
        config.pluginmanager.register(_Report(coverage, least or 0))


def _project_coverage(config: pytest.Config) -> Coverage:
    from fsmgen.build.discovery import find_units
    from fsmgen.build.errors import Failure
    from fsmgen.build.loading import make_importable
    from fsmgen.build.settings import find_root, load_settings
    from fsmgen.testing.coverage import Coverage
    from fsmgen.testing.source import SpecMismatch

    try:
        settings = load_settings(find_root([config.rootpath]))
        make_importable(settings)
        names = [".".join(settings.package + u.parts) for u in find_units([], settings)]
        return Coverage(*map(import_module, names))
    except (Failure, SpecMismatch) as error:
        raise pytest.UsageError(f"fsmgen: {error}") from error
    except ImportError as error:
        raise pytest.UsageError(f"fsmgen: {error}; run `fsmgen build`") from error


class _Report:
    def __init__(self, coverage: Coverage, least: float) -> None:
        self._coverage = coverage
        self._least = least

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        coverage = self._coverage
        # Under xdist each worker hands its share to the main process.
        if (output := getattr(session.config, "workeroutput", None)) is not None:
            output[_KEY] = [each in coverage.taken for each in coverage.transitions]
        elif self._falls_short(session.config) and not session.exitstatus:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        flags = getattr(node, "workeroutput", {}).get(_KEY, ())
        pairs = zip(self._coverage.transitions, flags, strict=False)
        self._coverage.taken.update(each for each, taken in pairs if taken)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.section("transitions")
        terminalreporter.line(self._coverage.report())
        if self._falls_short(terminalreporter.config):
            percent, least = self._coverage.percent, self._least
            message = (
                f"FAILED: {percent:.1f}% of transitions taken; {least:g}% are required"
            )
            terminalreporter.line(message, red=True)

    def _falls_short(self, config: pytest.Config) -> bool:
        return self._coverage.percent < self._least and not config.option.collectonly
