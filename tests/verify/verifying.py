"""Verifies the text of a spec, and replays what it finds."""

from fsmgen.build.loading import load_text
from fsmgen.simulator import replay
from fsmgen.verify import verify

# Ample, so that no verdict depends on how busy the machine is.
PATIENCE = 200


class Verified:
    def __init__(self, text):
        self.loaded = load_text(text if "machine " in text else f"machine M\n{text}")
        found = verify(self.loaded, time_limit=PATIENCE)
        self.verdicts = found.verdicts
        self.statuses = [each.status for each in found.verdicts]
        self.unreachable = [each.message for each in found.unreachable]

    def inputs(self, index=0):
        return self.verdicts[index].trace.inputs

    def events(self, index=0):
        return [each.get("event", each.get("advance")) for each in self.inputs(index)]

    def end(self, index=0):
        """The last line that `fsmgen run --json` prints for a trace."""
        trace = self.verdicts[index].trace
        *earlier, last = replay(self.loaded.module, trace.inputs, trace.context)
        assert not any("error" in each for each in earlier)
        return last
