"""Proves or refutes a spec's checks, for runs of any length."""

from fsmgen.verify.verdicts import Trace, Verdict, Verification
from fsmgen.verify.verifier import TIME_LIMIT, verify

__all__ = ["TIME_LIMIT", "Trace", "Verdict", "Verification", "verify"]
