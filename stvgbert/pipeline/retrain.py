"""Deciding whether a newly trained model replaces the one in service."""

from dataclasses import dataclass
from functools import partial

from stvgbert.errors import StvgbertError
from stvgbert.files import fingerprint
from stvgbert.nn.saving import write_config
from stvgbert.project.journal import now
from stvgbert.project.project import Project
from stvgbert.registry.held_out import held_out
from stvgbert.registry.index import WEIGHTS, Decision, Registry, Version
from stvgbert.registry.promotion import NEW, Judgement, judge
from stvgbert.registry.provenance import Provenance, data_hash
from stvgbert.registry.versions import folder_digest, holds, intact, register, serve, weights_digest
from stvgbert.stages.teach import teachable
from stvgbert.systems.few_shot.settings import FEW_SHOT
from stvgbert.systems.table import ZERO_SHOT


@dataclass(frozen=True)
class Comparison:
    """The outcome of scoring the new model against the one that it would replace."""

    inputs: str
    digest: str
    """The new model's."""
    in_service: Version | None
    judgement: Judgement


def inputs(project: Project) -> str:
    """Changes with the labels, the rejected tubes, the teacher's queries, and the settings."""
    params, dataset = project.params, project.dataset()
    labelled = [*(one for one in dataset.records if one.is_label), *dataset.rejected]
    rule = [params.retrain.margin, params.evaluate.protocol]
    parts = [data_hash(dataset, labelled), params.shaping(params.retrain.system), rule]
    if params.teacher.model and params.retrain.system != FEW_SHOT:
        parts += [params.teacher.model, data_hash(dataset, teachable(dataset))]
    return fingerprint(parts)


def is_new(project: Project) -> bool:
    """Whether data or settings changed since the last decision. A crashed run made none."""
    system = project.params.retrain.system
    past = [one for one in Registry.read(project.root).decisions if one.system == system]
    return not past or past[-1].inputs != inputs(project)


def compare(project: Project) -> Comparison:
    """Judge the model that DVC last trained against the one in service, and against zero-shot."""
    new, dataset = project.model(project.params.retrain.system), project.dataset()
    digest, in_service = folder_digest(new), Registry.read(project.root).in_service
    comparison = partial(Comparison, inputs(project), digest, in_service)
    demo = (provenance := Provenance.read(new)) is not None and provenance.demo

    if in_service and demo and not in_service.demo:
        reason = f"A model trained on the demo never replaces {in_service.name}, which was not."
        return comparison(Judgement(False, reason, {}))
    if in_service and holds(project.root, in_service, new, digest):
        return comparison(Judgement(False, f"The new model is {in_service.name} itself.", {}))
    models = {NEW: new}
    if in_service and in_service.demo == demo:
        models[in_service.name] = intact(project.root, in_service)
    if not demo:  # It is the rival until a model of the user's own is in service.
        models[ZERO_SHOT] = project.scratch / ZERO_SHOT
        write_config(models[ZERO_SHOT], ZERO_SHOT, project.params.zero_shot)

    answers = held_out(project, dataset, models)
    project.require_unchanged(dataset, answers.truth)
    judgement = judge(answers, project.params.retrain.margin, project.params.evaluate.protocol)
    judgement.scores[NEW][WEIGHTS] = weights_digest(new)
    return comparison(judgement)


def decide(project: Project, comparison: Comparison) -> Decision:
    """Record the outcome and, in the same write, put a winner in service."""
    system, judgement = project.params.retrain.system, comparison.judgement
    with Registry.changing(project.root) as registry:
        if registry.in_service != comparison.in_service:
            raise StvgbertError("The model in service changed meanwhile. Run `retrain` again.")
        promoted = None
        if judgement.wins:
            metrics = {"held-out": judgement.scores[NEW]}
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
            reason=judgement.reason,
            scores=judgement.scores,
        )
        registry.decisions.append(decision)
    return decision
