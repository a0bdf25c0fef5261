"""Check many small specs in one run of mypy."""

from fsmgen.compiler import compile_spec
from fsmgen.typecheck.checker import check_drafts
from fsmgen.typecheck.running import Environment
from fsmgen.typecheck.subject import Subject


def subject_of(text, module="generated.spec"):
    compilation = compile_spec(text, "spec.fsm")
    assert compilation.draft, (text, compilation.diagnostics)
    return Subject.of(module, "spec.fsm", compilation.spec, compilation.draft)


def check_subjects(subjects, modules, tmp_path_factory):
    root = tmp_path_factory.mktemp("modules")
    for name, text in modules.items():
        (root / f"{name}.py").write_text(text, encoding="utf-8")
    cache = tmp_path_factory.getbasetemp() / "mypy-cache" / "mypy"
    verdicts = check_drafts(subjects, Environment([str(root)], str(cache)))
    return [verdict.findings for verdict in verdicts]


def check_specs(specs, modules, tmp_path_factory):
    """For each key of `specs`, its findings, each with the text that it points at."""
    subjects = [
        subject_of(text, f"generated.spec{number}")
        for number, text in enumerate(specs.values())
    ]
    found = check_subjects(subjects, modules, tmp_path_factory)
    return {
        key: [(subject.text_at(each.span), each) for each in findings]
        for key, subject, findings in zip(specs, subjects, found, strict=True)
    }
