import pytest

from fsmgen.runtime import VirtualClock
from tests.runtime import machines


@pytest.fixture
def door():
    return machines.machine(machines.DOOR)


@pytest.fixture
def shop():
    return machines.machine(machines.SHOP)


@pytest.fixture
def clockwork():
    return machines.machine(machines.CLOCKWORK)


@pytest.fixture
def clock():
    return VirtualClock()


@pytest.fixture(params=["short path", "recorded path"])
def options(request):
    """A listener makes a runner keep a record of each step, which must change nothing."""
    return (
        {"listeners": [lambda step: None]} if request.param == "recorded path" else {}
    )
