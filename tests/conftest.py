from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from stvgbert.cli.app import main
from tests.browser import open_browser

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        from stvgbert.nn.device import gpu_fault, usable_gpus

        if not usable_gpus():
            pytest.skip(gpu_fault() or "no GPU")


@pytest.fixture(scope="session")
def shared():
    """Other people's sample data, which may lie beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("no sample data beside the checkout")
    return SHARED


@pytest.fixture(scope="session", autouse=True)
def _state_outside_home(tmp_path_factory):
    """Keeps the receipts for the tests' outputs out of the developer's home folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def browser(tmp_path):
    with open_browser(tmp_path / "profile") as opened:
        yield opened


@pytest.fixture(scope="session")
def workshop(tmp_path_factory):
    from tests.stvgbert_factories import Workshop

    return Workshop(tmp_path_factory.mktemp("workshop"))


@pytest.fixture
def fp32(monkeypatch):
    """For comparisons tighter than bf16 allows. accelerate keeps its precision in a singleton."""
    from accelerate.state import AcceleratorState

    monkeypatch.setenv("STVGBERT_PRECISION", "fp32")
    AcceleratorState._reset_state(reset_partial_state=True)
    yield
    AcceleratorState._reset_state(reset_partial_state=True)
