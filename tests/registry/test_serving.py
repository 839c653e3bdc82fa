"""Which model answers `ground` and `predict` in a project."""

import pytest

from stvgbert.errors import StvgbertError
from stvgbert.nn.saving import read_config
from stvgbert.project.params_file import set_params
from tests.factories import make_dataset, make_record


@pytest.mark.parametrize("option", [[], ["--model", "zero-shot"]])
@pytest.mark.parametrize(
    "command", [["ground", "videos/a.mp4", "A man."], ["predict", ".", "--out", "a.jsonl"]]
)
def test_zero_shot_has_the_projects_settings(project, cli, monkeypatch, command, option):
    def load(folder):
        loaded.append(read_config(folder)[1] if folder else "the defaults")
        raise StvgbertError("Nothing more is needed.")

    loaded = []
    monkeypatch.setattr("stvgbert.systems.zero_shot.grounder.load", load)
    set_params(project.root / "params.yaml", {"zero-shot.fps": 2, "zero-shot.detector": "owl"})
    (project.root / "owl").mkdir()
    monkeypatch.chdir(make_dataset(project.data, [make_record()]))
    cli(*command, *option)
    assert [(s["fps"], s["detector"]) for s in loaded] == [(2, str(project.root / "owl"))]
