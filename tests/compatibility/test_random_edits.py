"""Whatever edit a review lets through, the states of before still load."""

import random
import re

from fsmgen.build.loading import load_text
from fsmgen.compiler import compile_spec
from tests.charts.harness import compare, load_chart
from tests.charts.random_charts import spec_text
from tests.compatibility.reviews import reviewed

SEEDS = range(12)

EDITS = [
    (r"deep history", "history"),
    (r"(?<!deep )history", "deep history"),
    (r"parallel", "state"),
    (r"(?<!final )state", "parallel"),
    (r' as "S\d+"', ""),
    (r"(state S\d+) as", r"\1(extra: int = 1) as"),
    (r"(parallel S\d+) as", r"\1(extra: int = 1) as"),
    (r": int = 3\)", ": int = 3, extra: int = 1)"),
    (r"\(v\d+: int = 3\)", ""),
    (r'(state .* as "S\d+" \{)', r"\1\nstate Inner"),
    (r'(parallel .* as "S\d+" \{)', r"\1\nstate Region"),
    (r"(?m)^ *(on|after|always) .*\n", ""),
    (r"(?m)^( *)((?:state|parallel) .*\{\n(?:\1 .*\n)*\1\})", r"state Outer {\n\2\n}"),
]


def edits(text, chance):
    for pattern, replacement in EDITS:
        if found := list(re.finditer(pattern, text)):
            match = chance.choice(found)
            yield text[: match.start()] + match.expand(replacement) + text[
                match.end() :
            ]


def test_what_passes_loads():
    passed = refused = 0
    for seed in SEEDS:
        if not (loaded := load_chart(seed, inline=False)):
            continue
        root, spec = loaded
        states = [each[0] for each in compare(root, spec.module, seed) if each[0]]
        snapshots = {spec.module.to_json(each) for each in states}
        text = spec_text(root).replace("machine Chart", "machine Chart version 1")
        _, record = reviewed(text)
        for edited in edits(text, random.Random(seed)):
            if compile_spec(edited, "chart.fsm", inline=False).failed:
                continue
            findings, _ = reviewed(edited, record=record)
            if any(each.severity == "error" for each in findings):
                refused += 1
                continue
            passed += 1
            module = load_text(edited, inline=False).module
            for snapshot in snapshots:
                assert module.to_json(module.from_json(snapshot)), seed
    assert min(passed, refused) > len(SEEDS)
