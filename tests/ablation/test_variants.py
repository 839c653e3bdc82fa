from pathlib import Path

import pytest
from dvc.repo import Repo

from stvgbert.errors import StvgbertError
from stvgbert.files import write_json
from stvgbert.pipeline.ablation import targets
from stvgbert.stages import ablation
from stvgbert.systems.table import SYSTEMS
from stvgbert.systems.tube_matcher.settings import AS_PUBLISHED
from tests.reports.projects import labels, make_project

BOTH = {"systems": ["stvgbert", "tube-matcher"]}


@pytest.fixture
def trained(monkeypatch):
    """The parameters that each model would be trained with, by its name."""
    calls = {}
    monkeypatch.setattr(ablation.train, "run", lambda p, _, name: calls.update({name: p.params}))
    return calls


def run_all(project, system, seed):
    write_json(project.model(system) / "config.json", "main")
    for variant in SYSTEMS[system].variants:
        ablation.run(project, system, variant, seed)


def test_the_main_model_is_never_trained_again(tmp_path, trained):
    project = make_project(tmp_path, labels(), {"stvgbert.train.seed": 7})
    run_all(project, "stvgbert", "0")
    models = [(p.stvgbert.model.branches, p.stvgbert.model.fusion) for p in trained.values()]
    assert models == [
        ("spatial", "stcd"),
        ("temporal", "stcd"),
        ("both", "simple"),
        ("both", "stcd"),
    ]
    assert not any(p.stvgbert.model.focus for p in trained.values())
    assert "main" in (project.model("ablation/stvgbert-full-0") / "config.json").read_text()
    run_all(project, "stvgbert", "2")
    assert [p.stvgbert.train.seed for p in trained.values()] == [7] * 4 + [9] * 5


def test_main_settings_that_are_a_variant_stand_for_that_variant(tmp_path, trained):
    project = make_project(tmp_path, labels(), {"tube-matcher.encoder_language": False})
    run_all(project, "tube-matcher", "0")
    assert len(trained) == 6 and "ablation/tube-matcher-boxes-0" not in trained
    assert project.model("ablation/tube-matcher-boxes-0").is_dir()


def test_the_first_four_matchers_are_the_papers(tmp_path, trained):
    run_all(make_project(tmp_path, labels()), "tube-matcher", "0")
    matchers = [params.tube_matcher for params in trained.values()][:4]
    switches = [(m.focal_loss, m.freeze_language, m.gender_loss) for m in matchers]
    assert switches == [(0, 0, 0), (1, 0, 0), (1, 1, 0), (1, 1, 1)]
    for matcher in matchers:
        assert not matcher.inference.trim
        assert not any(getattr(matcher, addition) for addition in AS_PUBLISHED)


def test_a_project_from_an_earlier_release_ablates_the_variants_that_it_has(tmp_path):
    project = make_project(tmp_path, labels(), {"systems": ["tube-matcher"]})
    graph = tmp_path / ablation.GRAPH
    graph.write_text(graph.read_text().replace("fo-fi-ge, features, boxes, ", ""))
    stages = [address.partition("@")[2] for address in targets(project)]
    assert stages == ["baseline-0", "fo-0", "fo-fi-0", "full-0", "0"]


@pytest.mark.parametrize("system", ablation.ABLATED)
def test_a_fine_tuned_system_is_refused_before_any_training(tmp_path, trained, system):
    project = make_project(tmp_path, labels(), BOTH | {f"{system}.train.init_from": "old"})
    with pytest.raises(StvgbertError, match=f"{system}.train.init_from"):
        targets(project)
    with pytest.raises(StvgbertError, match=f"{system}.train.init_from"):
        ablation.run(project, system, "full", "1")
    assert not trained


def test_only_the_chosen_systems_are_ablated(tmp_path):
    project = make_project(tmp_path, labels(), {"systems": ["zero-shot", "tube-matcher"]})
    assert len(targets(project)) == 8
    assert all("tube-matcher@" in address for address in targets(project))
    with pytest.raises(StvgbertError, match="Add one to `systems`"):
        targets(make_project(tmp_path, labels(), {"systems": ["zero-shot"]}))


@pytest.mark.parametrize("seeds", [[], [1, 1], [-1], 3])
def test_bad_seeds_are_refused(tmp_path, seeds):
    with pytest.raises(StvgbertError, match="ablation"):
        make_project(tmp_path, labels(), {"ablation.seeds": seeds})


def test_the_targets_are_dvcs_stages_and_adding_a_seed_changes_none(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def stages():
        with Repo(str(tmp_path), uninitialized=True) as repo:
            return {
                stage.addressing: (stage.cmd, [dep.dumpd() for dep in stage.deps], stage.outs)
                for stage in repo.stage.load_all("ablations/dvc.yaml")
            }

    make_project(tmp_path, labels(), BOTH)
    before = stages()
    project = make_project(tmp_path, labels(), BOTH | {"ablation.seeds": [0, 3]})
    after = stages()
    assert sorted(after) == sorted(targets(project))
    assert all(after[name][:2] == stage[:2] for name, stage in before.items())
    assert not any("seeds" in str(deps) for _, deps, _ in after.values())
    made = {Path(out.fs_path) for _, _, outs in after.values() for out in outs}
    for system in ablation.ABLATED:
        variants = SYSTEMS[system].variants
        assert {project.model(ablation.model_name(system, v, "3")) for v in variants} <= made
