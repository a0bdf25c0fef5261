"""How long `fsmgen verify` takes, beside a cold build and beside `transition` itself."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import Results, best_times

from fsmgen.build.loading import load_text
from fsmgen.verify import verify

SPECS = Path(__file__).parent.parent / "specs"
# Regions, and the states of each: at least 100,000 configurations.
SHAPES = [(5, 10), (17, 2)]
WALK = 20_000


def fsmgen(folder, *arguments):
    """Runs the command, and gives the most memory that it took, in megabytes."""
    process = subprocess.Popen(
        [sys.executable, "-m", "fsmgen", *arguments],
        cwd=folder,
        env=os.environ | {"FSMGEN_MYPY_CACHE": str(folder / "mypy")},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def against_builds(results, scratch):
    """Each build is of a new project, but mypy has seen the standard library."""
    ratios = {}
    fsmgen(project(scratch, SPECS / "fetcher.fsm"), "build")
    for spec in sorted(SPECS.glob("*.fsm")):
        folder = project(scratch, spec)
        times = best_times(
            {
                "cold build": lambda folder=folder: fsmgen(folder, "build"),
                "verify": lambda f=folder, s=spec: fsmgen(
                    f, "verify", f"specs/{s.name}"
                ),
            },
            rounds=1,
        )
        for name, seconds in times.items():
            results.figures(name, {spec.stem: seconds}, "ms")
        ratios[spec.stem] = times["verify"] / times["cold build"]
    worst = max(ratios, key=ratios.get)
    results.at_most(f"verify over cold build, at worst ({worst})", ratios[worst], 3)


def project(scratch, spec):
    folder = Path(tempfile.mkdtemp(dir=scratch))
    (folder / "specs").mkdir()
    (scratch / "mypy").mkdir(exist_ok=True)
    (folder / "mypy").symlink_to(scratch / "mypy")
    shutil.copy(spec, folder / "specs")
    return folder


def rings(regions, size):
    """Each region steps round a ring, on an event of its own."""
    lines = [
        "machine Rings",
        *(f"event step{r}" for r in range(regions)),
        "parallel All {",
    ]
    for r in range(regions):
        lines.append(f"state Ring{r} {{")
        lines += [
            f"state R{r}S{s} {{ on step{r} -> R{r}S{(s + 1) % size} }}"
            for s in range(size)
        ]
        lines.append("}")
    lines += ["}", "check never active(R0S0) and active(R0S1)", "check reachable R1S1"]
    return "\n".join([*lines, "check R2S0 before R2S1", "check settles", ""])


def against_transition(results, scratch, regions, size):
    text = rings(regions, size)
    loaded = load_text(text)
    module = loaded.module
    events = [getattr(module, f"Step{r}Event")() for r in range(regions)] * (
        WALK // regions
    )
    configurations = size**regions

    def walk():
        state, transition = module.start(), module.transition
        for event in events:
            state, _ = transition(state, event)

    def explore():
        found = verify(loaded, time_limit=600)
        assert found.proved and found.states == configurations

    times = best_times(
        {"transition": walk, "verify": explore},
        rounds=2,
        operations={"transition": len(events), "verify": configurations * regions},
    )
    case = f"{regions} regions of {size}"
    results.figures(case, times, "ns")
    results.at_least(
        f"{case}: rate over transition's", times["transition"] / times["verify"], 0.1
    )
    (scratch / "rings.fsm").write_text(text, encoding="utf-8")
    megabytes = fsmgen(scratch, "verify", "rings.fsm", "--time-limit", "600")
    results.at_most(f"{case}: megabytes", megabytes, 500)


def main():
    results = Results("verify")
    with tempfile.TemporaryDirectory() as name:
        against_builds(results, Path(name))
        for shape in SHAPES:
            against_transition(results, Path(name), *shape)
    results.finish()


if __name__ == "__main__":
    main()
