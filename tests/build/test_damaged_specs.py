"""However a real spec is damaged, it gives located findings or a module that works."""

import random
import re
from pathlib import Path

import pytest

from fsmgen.compiler import compile_spec
from fsmgen.typecheck.salvage import salvage
from fsmgen.typecheck.subject import Subject
from tests.typecheck.batch import check_subjects

SPECS = Path(__file__).parents[2] / "specs"
NAMES = ["crossing", "download", "editor", "fetcher", "order", "vending"]


def damaged(text, chance):
    """Mostly still well formed, so that the later stages are reached."""
    lines = [line for line in text.split("\n") if line.strip()[:1] not in ("", "#")]
    words = re.findall(r"\w+", " ".join(lines))
    for _ in range(chance.choice([1, 1, 2, 4])):
        place, other = (chance.randrange(1, len(lines)) for _ in range(2))
        pieces = re.split(r"(\w+)", lines[place])
        is_whole = lines[place].count("{") == lines[place].count("}")
        if is_whole and chance.random() < 0.6:
            line = lines.pop(place)
            lines[other:other] = [line] * chance.choice([0, 1, 1, 2])
        elif len(pieces) > 1:
            index = chance.randrange(1, len(pieces), 2)
            alike = [w for w in words if w[0].isupper() == pieces[index][0].isupper()]
            pieces[index] = chance.choice(alike)
            lines[place] = "".join(pieces)
    return "\n".join(lines)


@pytest.mark.parametrize("seed", range(2))
def test_findings_are_located_and_never_a_fault(seed, tmp_path_factory):
    chance = random.Random(seed)
    subjects = []
    for number, name in enumerate(NAMES * 6):
        text = damaged((SPECS / f"{name}.fsm").read_text("utf-8"), chance)
        compilation = compile_spec(text, "spec.fsm")
        assert (compilation.draft is None) == compilation.failed, text
        for finding in compilation.diagnostics:
            assert 1 <= finding.span.line <= text.count("\n") + 1, text
            assert finding.hint, text
        sound = salvage(compilation, "spec.fsm")
        if sound.draft:
            module = f"generated.damaged{number}"
            subjects.append(Subject.of(module, "spec.fsm", sound.spec, sound.draft))
    assert len(subjects) > len(NAMES)
    found = check_subjects(subjects, {}, tmp_path_factory)
    for subject, findings in zip(subjects, found, strict=True):
        assert [each for each in findings if each.code == "fault"] == [], subject.source
