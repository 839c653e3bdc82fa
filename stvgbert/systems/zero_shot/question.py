"""A sentence, read and embedded once for every video that it is asked of."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stvgbert.index.categories import PEOPLE, THINGS
from stvgbert.index.models import Models
from stvgbert.language.description import PERSON, Description, Thing, describe
from stvgbert.systems.zero_shot import everyday
from stvgbert.vectors import Vectors, unit


@dataclass(frozen=True, eq=False)
class Caption:
    """A text for the encoder, with the everyday ones that it is measured against."""

    text: str
    vector: Vectors
    rivals: Vectors

    @cached_property
    def likeness(self) -> float:
        """The cosine between this text and the mean of the everyday ones."""
        return float(unit(self.vector) @ unit(self.rivals.mean(0)))

    def fit(self, embeddings: Vectors) -> Vectors:
        """For each crop, the log of how much likelier this text is than an everyday one."""
        logits = embeddings @ self.rivals.T
        best = logits.max(-1, keepdims=True)
        usual = best[..., 0] + np.log(np.exp(logits - best).mean(-1))
        return np.asarray(embeddings @ self.vector - usual)

    def contrast(self, embeddings: Vectors) -> Vectors:
        """Its logit less the everyday ones' mean. For actions, this is steadier than `fit`."""
        return np.asarray(embeddings @ (self.vector - self.rivals.mean(0)))


@dataclass(frozen=True, eq=False)
class Question:
    description: Description
    kind: Vectors
    """The detector's vectors for each name of the subject's kind."""
    is_known_kind: bool
    """Whether the detector can be trusted to say that there is no such thing."""
    categories: Vectors
    details: Vectors
    """(D,): what the subject's description adds to its kind's logit, on average."""
    gender: Vectors
    """(D,): positive for someone of the stated gender, and zero if none is."""
    partner: Vectors | None
    """The detector's vectors for the other thing named."""
    caption: Caption
    appearance: Caption | None
    noun: Caption | None
    """The bare noun of a thing that is not a person."""
    action: Caption | None
    excluded: tuple[Vectors, ...]
    """The encoder's vector for each description that the sentence rules out."""
    postures: Vectors
    """(postures, captions, D), in the order of `everyday.POSTURES`."""


def read_question(sentence: str, models: Models) -> Question:
    told = describe(sentence)
    subject = told.subject
    categories = models.nouns(*PEOPLE, *THINGS, keep=True)
    is_person = subject.kind == PERSON
    actions = models.captions(*everyday.ACTIONS, keep=True)
    people = models.captions(*everyday.APPEARANCES, keep=True)
    alike = people if is_person else models.captions(*everyday.THINGS, keep=True)
    noun = (subject.kind or PERSON).split()[-1]
    postures = [text for texts in everyday.POSTURES.values() for text in texts]

    def names(thing: Thing) -> Vectors:
        if thing.kind in (PERSON, None):
            return np.split(categories, [len(PEOPLE)])[thing.kind is None]
        return models.nouns(*dict.fromkeys([thing.kind, thing.kind.split()[-1]]))

    def caption(text: str, *rivals: Vectors) -> Caption:
        return Caption(text, models.captions(text)[0], np.concatenate(rivals))

    def action(doer: str, doing: str) -> Caption:
        # A few wordings together are steadier than any one of them.
        texts = f"{doer} {doing}", f"a photo of {doer} {doing}.", doing
        return Caption(texts[0], models.captions(*texts).mean(0), actions)

    actor = told.partner if told.partner_acts and told.partner else subject
    doer = "a person" if actor.kind == PERSON else f"a {actor.kind or 'thing'}"
    has_looks = subject.kind is not None and subject.caption not in ("", "a person")
    man, woman = (categories[PEOPLE.index(noun)] for noun in ("man", "woman"))
    return Question(
        description=told,
        kind=names(subject),
        is_known_kind=noun in (PERSON, *THINGS) and noun not in everyday.BROAD_NOUNS,
        categories=categories,
        details=_details(subject, models),
        gender=(woman - man) * {"female": 1, "male": -1, None: 0}[subject.gender],
        partner=names(told.partner) if told.partner else None,
        caption=caption(told.caption or sentence, alike, actions),
        appearance=caption(subject.caption, alike) if has_looks else None,
        noun=caption(f"a {subject.kind}", alike, people, actions)
        if has_looks and not is_person
        else None,
        action=action(doer, told.action) if told.action else None,
        excluded=tuple(models.captions(thing.caption)[0] for thing in told.excluded),
        postures=models.captions(*postures, keep=True).reshape(
            len(everyday.POSTURES), -1, actions.shape[1]
        ),
    )


def _details(thing: Thing, models: Models) -> Vectors:
    kind = thing.kind or "thing"
    phrases = [f"{kind} {detail}" for detail in thing.details]
    # The detector knows few nouns for people, so those are left to the gender and the encoder.
    if thing.name and thing.kind != PERSON:
        phrases.append(thing.name)
    plain, *described = models.nouns(kind, *(phrases or [kind]))
    return np.asarray(np.mean(described, axis=0) - plain)
