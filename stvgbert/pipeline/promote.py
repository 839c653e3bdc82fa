"""Putting a model in service by hand, with the test metrics that DVC holds for it."""

from pathlib import Path

from stvgbert.console import say
from stvgbert.datasets.records import read_records
from stvgbert.errors import StvgbertError
from stvgbert.evaluation.paired import paired_lead
from stvgbert.files import read_json
from stvgbert.pipeline.dvc.stage_states import stage_states
from stvgbert.pipeline.report_scores import question
from stvgbert.project.project import Project
from stvgbert.registry.held_out import recording_numbers
from stvgbert.registry.index import WEIGHTS, Registry, Version
from stvgbert.registry.promotion import NEW, HeldOutAnswers, Metrics, fair_points
from stvgbert.registry.versions import folder_digest, intact, register, serve, weights_digest
from stvgbert.stages.evaluate import TEST_PREDICTIONS
from stvgbert.systems.loading import load_grounder
from stvgbert.systems.table import SYSTEMS, ZERO_SHOT


def promote(project: Project, name: str, force: bool = False) -> Version:
    """Put in service a version, or the model that DVC last trained for a system."""
    with Registry.changing(project.root) as registry:
        if name in SYSTEMS:
            model = project.model(name)
            if not model.is_dir():
                raise StvgbertError(f"{model} is missing. Run `stvgbert run train-{name}`.")
            digest = folder_digest(model)
            load_grounder(model)  # A model that cannot load must not displace one that can.
            tested = _test_metrics(project)
            _respect(name, _lost_comparison(project, registry, model, tested, name), force)
            if name not in tested:
                say(f"This {name} model has not been scored, so its version records no metrics.")
            metrics = {"test": tested[name]} if name in tested else {}
            version = register(project.root, registry, model, digest, metrics)
        elif found := registry.find(name):
            version, model = found, intact(project.root, found)
            _respect(name, _lost_comparison(project, registry, model, {}, name), force)
        else:
            known = [*(version.name for version in registry.versions), *SYSTEMS]
            raise StvgbertError(f"There is no model {name!r}. Choose from {', '.join(known)}.")
        serve(project.root, registry, version)
    return version


def _respect(name: str, lost: str | None, force: bool) -> None:
    if lost and not force:
        raise StvgbertError(f"{name} {lost} Give --force to put it in service all the same.")
    if lost:
        say(f"Overruled: {name} {lost}")


def _lost_comparison(
    project: Project, registry: Registry, model: Path, tested: dict[str, Metrics], name: str
) -> str | None:
    """If the model lost its latest comparison, the rest of a sentence that says so."""
    weights = weights_digest(model)
    if (current := registry.in_service) and weights == weights_digest(current.folder(project.root)):
        return None
    for decision in reversed(registry.decisions):
        if decision.scores.get(NEW, {}).get(WEIGHTS) == weights:
            lost = f"was refused by `retrain` at {decision.at}. {decision.reason}"
            return None if decision.promoted else lost
        if decision.promoted and name != ZERO_SHOT and name in decision.scores:
            return f"lost to {decision.promoted} at {decision.at}. {decision.reason}"
    return _loss_on_test(project, name) if {name, ZERO_SHOT} <= tested.keys() else None


def _loss_on_test(project: Project, system: str) -> str | None:
    """By `retrain`'s points, on the test labels that `evaluate` had both systems answer."""
    files = {name: project.predictions(name) / TEST_PREDICTIONS for name in (system, ZERO_SHOT)}
    if not all(file.exists() for file in files.values()):
        return None
    saved = {name: {question(one): one for one in read_records(f)} for name, f in files.items()}
    dataset = project.dataset()
    labels = (one for one in dataset.split("test") if one.is_label)
    truth = [one for one in labels if all(question(one) in its for its in saved.values())]
    if not truth:
        return None
    answers = {name: [its[question(one)] for one in truth] for name, its in saved.items()}
    recording_of = recording_numbers(dataset)
    held_out = HeldOutAnswers(truth, [recording_of[one.video] for one in truth], answers)
    points, _ = fair_points(held_out, project.params.evaluate.protocol)
    lead = paired_lead(points[system] - points[ZERO_SHOT], held_out.recordings)
    if lead.points >= 0:
        return None
    return (
        f"scores {points[system].mean():.2f} and {ZERO_SHOT} scores {points[ZERO_SHOT].mean():.2f} "
        f"on {len(truth)} test sentence(s) from {lead.recordings} recording(s): {lead}."
    )


def _test_metrics(project: Project) -> dict[str, Metrics]:
    """By system, those in metrics/, unless they are an earlier model's."""
    stages, found = stage_states(project.root, ablations=False), {}
    for system in SYSTEMS:
        model = project.model(system).relative_to(project.root).as_posix()
        scoring = next((s for s in stages if s.name == f"evaluate@{system}"), None)
        scored = scoring and scoring.state not in ("not run", "running")
        if scoring and scored and model not in scoring.causes and project.metrics(system).exists():
            found[system] = read_json(project.metrics(system))
    return found
