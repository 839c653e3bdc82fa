"""Deciding whether a newly trained model replaces the one in service."""

from dataclasses import dataclass
from functools import partial

from stvgbert.errors import StvgbertError
from stvgbert.evaluation.metrics import score
from stvgbert.files import fingerprint
from stvgbert.nn.saving import write_config
from stvgbert.project.journal import now
from stvgbert.project.project import Project
from stvgbert.registry.index import Decision, Registry, Version
from stvgbert.registry.promotion import NEW, Metrics, judge, unseen_validation
from stvgbert.registry.provenance import Provenance, data_hash
from stvgbert.registry.versions import folder_digest, holds, intact, register, serve
from stvgbert.registry.video_index import project_index, with_index
from stvgbert.systems.loading import load_grounder
from stvgbert.systems.predict import predict
from stvgbert.systems.table import ZERO_SHOT


@dataclass(frozen=True)
class Comparison:
    """The outcome of scoring the new model against the one that it would replace."""

    inputs: str
    digest: str
    """The new model's."""
    in_service: Version | None
    wins: bool
    reason: str
    scores: dict[str, Metrics]


def inputs(project: Project) -> str:
    """Changes with the training and validation labels, and each setting that could matter."""
    params, dataset = project.params, project.dataset()
    labelled = [one for one in dataset.records if one.split != "test" and not one.is_query]
    rule = [params.retrain.margin, params.evaluate.protocol]
    return fingerprint([data_hash(dataset, labelled), params.shaping(params.retrain.system), rule])


def is_new(project: Project) -> bool:
    """Whether data or settings changed since the last decision. A crashed run made none."""
    system = project.params.retrain.system
    past = [one for one in Registry.read(project.root).decisions if one.system == system]
    return not past or past[-1].inputs != inputs(project)


def compare(project: Project) -> Comparison:
    """Score the model that DVC last trained, and its rival, on videos that neither learned from."""
    new, dataset = project.model(project.params.retrain.system), project.dataset()
    digest, in_service = folder_digest(new), Registry.read(project.root).in_service
    comparison = partial(Comparison, inputs(project), digest, in_service)
    demo = (provenance := Provenance.read(new)) is not None and provenance.demo

    if in_service and demo and not in_service.demo:
        reason = f"A model trained on the demo never replaces {in_service.name}, which was not."
        return comparison(False, reason, {})
    if in_service and holds(project.root, in_service, new, digest):
        return comparison(False, f"The new model is {in_service.name} itself.", {})
    models = {NEW: new}
    if in_service and in_service.demo == demo:
        models[in_service.name] = intact(project.root, in_service)
    elif not demo:  # It is what answers until a model of the user's own is in service.
        models[ZERO_SHOT] = project.scratch / ZERO_SHOT
        write_config(models[ZERO_SHOT], ZERO_SHOT, project.params.zero_shot)

    truth = unseen_validation(dataset, list(models.values()))
    queries, protocol = [one.unanswered() for one in truth], project.params.evaluate.protocol
    scores = {}
    for name, model in models.items():
        grounder = with_index(load_grounder(model), project_index(project))
        scores[name] = score(truth, predict(grounder, dataset.root, queries), protocol)
    project.require_unchanged(dataset, truth)
    return comparison(*judge(scores, project.params.retrain.margin), scores)


def decide(project: Project, comparison: Comparison) -> Decision:
    """Record the outcome and, in the same write, put a winner in service."""
    system = project.params.retrain.system
    with Registry.changing(project.root) as registry:
        if registry.in_service != comparison.in_service:
            raise StvgbertError("The model in service changed meanwhile. Run `retrain` again.")
        promoted = None
        if comparison.wins:
            metrics = {"val": comparison.scores[NEW]}
            version = register(
                project.root, registry, project.model(system), comparison.digest, metrics
            )
            serve(project.root, registry, version)
            promoted = version.name
        decision = Decision(
            at=now(),
            system=system,
            inputs=comparison.inputs,
            promoted=promoted,
            reason=comparison.reason,
            scores=comparison.scores,
        )
        registry.decisions.append(decision)
    return decision
