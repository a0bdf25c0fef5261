"""Do the work that a survey found, and remember the results."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from pathlib import Path

from fsmgen.build import outputs
from fsmgen.build.cache import MYPY_SETTINGS_FILES, Entry, Imports, digest
from fsmgen.build.discovery import record_file
from fsmgen.build.errors import Failure, has_errors
from fsmgen.build.products import Product
from fsmgen.build.survey import Job, Survey
from fsmgen.build.workers import work
from fsmgen.typecheck.salvage import holds_for_whole
from fsmgen.typecheck.subject import CannotCheck, Subject, Verdict


class Rebuild:
    def __init__(self, survey: Survey, mypy_cache: Path) -> None:
        self._survey = survey
        self._settings = survey.settings
        self._mypy_cache = mypy_cache
        self._started = time.time_ns()

    def run(self, *, format_modules: bool, write: bool) -> list[outputs.Change]:
        """Add to the survey's findings. With no errors, give the changes to the files."""
        survey = self._survey
        texts = dict.fromkeys(survey.missing_packages, outputs.PACKAGE_TEXT)
        results: list[tuple[Product, Verdict | None]] = []
        if survey.stale:
            results = work(
                survey.stale,
                self._settings,
                self._check_types if self._settings.typecheck else None,
                format_modules=format_modules and not has_errors(survey.findings),
            )
        for product, verdict in results:
            survey.findings += product.findings
            survey.findings += [
                finding
                for finding in (verdict.findings if verdict else ())
                if not product.salvaged or holds_for_whole(finding)
            ]
            texts |= product.texts
        if has_errors(survey.findings) or not format_modules:
            return []
        changes = outputs.changes(texts, survey.removals)
        if write:
            before = Imports(self._settings, survey.cache.search_path)
            # A verdict on a module that was edited meanwhile says nothing of it now.
            verdicts = [
                (
                    None
                    if each and before.changed_since(each.imports, self._started)
                    else each
                )
                for _, each in results
            ]
            outputs.apply(changes)
            self._remember([product for product, _ in results], verdicts)
        return changes

    def _check_types(
        self, subjects: Sequence[Subject], tick: Callable[[], None]
    ) -> list[Verdict]:
        from fsmgen.typecheck.checker import check_drafts
        from fsmgen.typecheck.running import Environment, configured_path

        settings = self._settings
        folders = list(settings.import_roots)
        if settings.package:
            folders.append(settings.out.parents[len(settings.package) - 1])
        else:
            folders.append(settings.out)
        folders += configured_path([settings.root / n for n in MYPY_SETTINGS_FILES])
        search_path = list(dict.fromkeys(map(str, folders)))
        self._survey.cache.search_path = search_path
        hidden = frozenset(map(str, self._survey.removals))
        environment = Environment(search_path, str(self._mypy_cache), hidden)
        try:
            return check_drafts(subjects, environment, tick)
        except CannotCheck as error:
            hint = "mend that, or build with --no-typecheck"
            raise Failure(f"mypy cannot run: {error}", hint=hint) from None

    def _remember(
        self, products: Sequence[Product], verdicts: Sequence[Verdict | None]
    ) -> None:
        cache = self._survey.cache
        imports = Imports(self._settings, cache.search_path)
        for job, product, verdict in zip(
            self._survey.stale, products, verdicts, strict=True
        ):
            entry = self._entry(job, product)
            if verdict:
                entry = entry._replace(
                    imports=verdict.imports,
                    imports_stamp=imports.stamp(verdict.imports),
                    type_warnings=verdict.findings,
                )
            cache.entries[job.unit.path] = entry
        for path in list(cache.entries):
            if not (self._settings.root / path).exists():
                del cache.entries[path]
        cache.save()

    def _entry(self, job: Job, product: Product) -> Entry:
        assert product.subject
        record = product.texts.get(record_file(job.unit), job.record)
        inputs = self._survey.inputs_digest(job.unit, job.text, record)
        return Entry(
            # What was said against the old record may not hold against the new one.
            inputs="" if product.reviewed and record != job.record else inputs,
            outputs=digest(*(product.texts[file] for file in job.files)),
            draft=digest(product.subject.draft.text),
            warnings=product.findings,
        )
