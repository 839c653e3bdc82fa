import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stvgbert.errors import StvgbertError
from stvgbert.project.params import Params
from stvgbert.project.params_file import parse_value, read_params, set_params
from stvgbert.proposals.settings import ProposalSettings
from stvgbert.video.settings import FrameSettings

SHIPPED = Path(__file__).parents[2] / "params.yaml"


def test_one_edit_leaves_nothing_of_the_demo_in_force():
    demo = read_params(SHIPPED, {"data.root": "demo"})
    assert (demo.frames.size, demo.proposals.detector) == ((128, 192), "background")
    real = read_params(SHIPPED, {"data.root": "data"})
    assert (real.frames, real.proposals) == (FrameSettings(), ProposalSettings())
    assert (demo.retrain.system, real.retrain.system) == ("stvgbert", "few-shot")


def test_a_stated_value_beats_the_demo_and_the_preset():
    stated = {"frames.size": [64, 64], "stvgbert.preset": "paper", "stvgbert.train.epochs": 2}
    params = read_params(SHIPPED, stated)
    assert (params.frames.size, params.stvgbert.train.epochs) == ((64, 64), 2)
    assert (params.stvgbert.model.width, params.stvgbert.train.learning_rate) == (1024, 1e-5)
    assert params.stvgbert.encoder.end_to_end


def test_setting_a_value_changes_one_line(tmp_path):
    path = Path(shutil.copy(SHIPPED, tmp_path))
    set_params(path, {"stvgbert.train.learning_rate": parse_value("1e-4")})
    lines = zip(SHIPPED.read_text().splitlines(), path.read_text().splitlines(), strict=True)
    assert [new for old, new in lines if old != new] == ["    learning_rate: 0.0001"]


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("stvgbert.train.epocs", 3, "stvgbert.train.epocs: there is no such setting"),
        ("stvgbert.train.epocs", "auto", "stvgbert.train.epocs: there is no such setting"),
        ("frames.size", [100, 100], "multiple of 32"),
        ("systems", ["stvg"], "systems.0"),
        ("frames.fps.max", 3, "single value"),
    ],
)
def test_a_bad_value_is_named_and_changes_nothing(tmp_path, name, value, message):
    path = Path(shutil.copy(SHIPPED, tmp_path))
    with pytest.raises(StvgbertError, match=message):
        set_params(path, {name: value})
    assert path.read_bytes() == SHIPPED.read_bytes()


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    path = tmp_path / "params.yaml"
    path.write_text(SHIPPED.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert read_params(path) == read_params(SHIPPED)


@given(st.sampled_from(["data", "data.root", "stvgbert", "stvgbert.train", "frames"]), st.text())
def test_any_typed_value_is_taken_or_refused_clearly(name, text):
    try:
        assert isinstance(read_params(SHIPPED, {name: parse_value(text)}), Params)
    except StvgbertError as error:
        assert "params.yaml" in str(error)
