"""Runs every benchmark, lists the targets that were missed, and draws the docs' chart.

Name scripts to run only those: `python benchmarks/run_all.py events durable`.
"""

import json
import subprocess
import sys
from pathlib import Path

from chart import draw_events
from harness import RESULTS

HERE = Path(__file__).parent
SCRIPTS = "events scale durable agents build modules tools verify".split()


def main() -> None:
    missed = []
    for script in sys.argv[1:] or SCRIPTS:
        print(f"## {script}\n", flush=True)
        subprocess.run([sys.executable, HERE / f"{script}.py"], check=True)
        record = json.loads((RESULTS / f"{script}.json").read_bytes())
        missed += [(script, each) for each in record["targets"] if not each["met"]]
        if script == "events":
            draw_events(record["figures"]["ns"], HERE.parent / "docs/performance.svg")
    print(f"## Missed targets: {len(missed)}\n")
    for script, target in missed:
        print(
            f"- {script}, {target['what']}: {target['measured']:.3g}, not {target['wanted']}"
        )


if __name__ == "__main__":
    main()
