"""A hatchling build hook: build the specs, and ship their modules."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.plugin import hookimpl

from fsmgen.build import outputs
from fsmgen.build.discovery import find_units
from fsmgen.build.errors import Failure, headline
from fsmgen.build.project import build
from fsmgen.build.settings import Settings, load_settings


class BuildHook(BuildHookInterface[Any]):
    PLUGIN_NAME = "fsmgen"

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        try:
            settings = load_settings(Path(self.root))
            typecheck = self.config.get("typecheck")
            if typecheck is None and settings.typecheck:
                _refuse_awaitables(settings)
            outcome = build(settings._replace(typecheck=typecheck is True))
        except Failure as failure:
            raise SystemExit(f"fsmgen: error: {failure}") from None
        if outcome.count_of("error"):
            raise SystemExit("\n".join(map(headline, outcome.findings)))
        for finding in outcome.findings:
            self.app.display_warning(headline(finding))
        units = find_units([], settings)
        files = [outputs.output_files(unit, settings)[0] for unit in units]
        for folder in outputs.package_folders(units, settings):
            files.append(folder / outputs.PACKAGE_FILE)
        # Without this, output that git ignores is left out of the distribution.
        build_data["artifacts"] += [f"/{settings.relative(file)}" for file in files]


def _refuse_awaitables(settings: Settings) -> None:
    """A wheel is built without the project's libraries, so other type errors may be false."""
    findings = build(settings, mode="check").findings
    if awaitables := [each for each in findings if each.code == "awaitable"]:
        raise SystemExit("\n".join(map(headline, awaitables)))


@hookimpl
def hatch_register_build_hook() -> type[BuildHook]:
    return BuildHook
