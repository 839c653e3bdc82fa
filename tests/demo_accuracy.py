"""The trained systems' accuracy on the demo. `make check-demo` runs this after `make repro`."""

import pytest

from stvgbert.files import read_json
from tests.manual import ROOT

# Another processor rounds differently and trains another model, so each floor lies about ten
# points under the figure in the system's page.
M_VIOU_FLOORS = {"stvgbert": 65, "tube-matcher": 68}
MIN_GAIN_FROM_THE_SENTENCE = 25


@pytest.mark.parametrize(("system", "floor"), M_VIOU_FLOORS.items())
def test_a_trained_system_reaches_its_floor(system, floor):
    assert read_json(ROOT / f"metrics/{system}.json")["m_viou"] >= floor


@pytest.mark.parametrize("system", M_VIOU_FLOORS)
def test_a_trained_system_uses_the_sentence(system):
    metrics = read_json(ROOT / f"metrics/{system}.json")
    with_other_sentences = metrics["baselines"]["other_sentences"]["m_viou"]
    assert metrics["m_viou"] - with_other_sentences >= MIN_GAIN_FROM_THE_SENTENCE
