"""A random spec builds to a module that type-checks and imports, or gets a located error."""

import random
from collections import Counter

from fsmgen.compiler import compile_spec
from fsmgen.typecheck.subject import FAULT_HINT, Subject
from tests.charts.random_charts import random_chart, spec_text
from tests.language.damage import damaged
from tests.language.machines import load_machine
from tests.specs.checkers import ROOT
from tests.typecheck.batch import check_subjects

EXAMPLES = "fetcher order vending enemy editor connection game crossing".split()


def sound_spec(seed):
    return spec_text(random_chart(seed))


def damaged_spec(seed):
    chance = random.Random(seed)
    example = ROOT / "specs" / f"{chance.choice(EXAMPLES)}.fsm"
    text = example.read_text(encoding="utf-8") if seed % 2 else sound_spec(seed)
    return damaged(text, chance)


def errors_among(findings, text):
    """The codes of the errors. Every finding must point at a part of `text`."""
    lines = text.split("\n")
    for each in findings:
        line, column, end_line, end_column = each.span
        assert 1 <= line <= end_line <= len(lines), (each, text)
        assert 0 <= column <= len(lines[line - 1]), (each, text)
        assert (line, column) <= (end_line, end_column), (each, text)
        assert each.hint != FAULT_HINT, (each, text)
    return [each.code for each in findings if each.severity == "error"]


def outcomes(texts, tmp_path_factory):
    """How many of the specs are built, and how many stop at each kind of error."""
    counts, subjects = Counter(), []
    for number, text in enumerate(texts):
        result = compile_spec(text, "spec.fsm")
        errors = errors_among(result.diagnostics, text)
        assert bool(errors) != bool(result.draft), text
        counts.update(errors[:1])
        if result.draft:
            name = f"generated.random{number}"
            subjects.append(Subject.of(name, "spec.fsm", result.spec, result.draft))
    findings = check_subjects(subjects, {}, tmp_path_factory)
    for subject, found in zip(subjects, findings, strict=True):
        errors = errors_among(found, subject.source)
        counts.update(errors[:1] or ["built"])
        if not errors:
            assert callable(load_machine(subject.source).start)
    return counts


def test_a_sound_spec_builds_unless_it_is_certain_to_loop(tmp_path_factory):
    counts = outcomes(map(sound_spec, range(1000, 1020)), tmp_path_factory)
    assert counts.keys() <= {"built", "endless-loop"}
    assert counts["built"] > 15


def test_a_damaged_spec_builds_or_gets_a_located_error(tmp_path_factory):
    counts = outcomes(map(damaged_spec, range(120)), tmp_path_factory)
    assert {"built", "syntax", "unknown-name", "duplicate-name"} <= counts.keys()
