"""The texts that the detector is asked about."""

from collections.abc import Callable, Sequence

import numpy as np

from stvgbert.language.description import PERSON, Thing
from stvgbert.systems.zero_shot.detector import Vectors

PEOPLE = (PERSON, "man", "woman", "child", "baby")
THINGS = (
    *("animal", "dog", "cat", "bird", "horse", "cow", "sheep", "fish", "insect", "reptile"),
    *("vehicle", "car", "truck", "bus", "train", "bicycle", "motorcycle", "boat", "airplane"),
    *("toy", "ball", "sports equipment", "skateboard", "musical instrument", "tool", "bag", "box"),
    *("furniture", "chair", "table", "sofa", "bed", "appliance", "screen", "phone", "camera"),
    *("food", "bottle", "cup", "plate", "book", "plant", "sign"),
)
"""Not a list of what can be found: any object scores better as one of these than background."""
MAX_REMEMBERED = 4096


class Prompts:
    """Vectors for nouns and short phrases, each computed once."""

    def __init__(self, embed: Callable[[Sequence[str]], Vectors]) -> None:
        self._embed = embed
        self._known: dict[str, Vectors] = {}
        self.objects = self(*PEOPLE, *THINGS)

    def __call__(self, *phrases: str) -> Vectors:
        if len(self._known) > MAX_REMEMBERED:
            self._known.clear()
        if new := [phrase for phrase in dict.fromkeys(phrases) if phrase not in self._known]:
            texts = [f"a photo of {'an' if p[:1] in 'aeiou' else 'a'} {p}" for p in new]
            self._known.update(zip(new, self._embed(texts), strict=True))
        return np.array([self._known[phrase] for phrase in phrases])

    def kind(self, thing: Thing) -> Vectors:
        """Every name by which to detect it."""
        return self(*(PEOPLE if thing.kind == PERSON else [thing.kind] if thing.kind else THINGS))

    def whole(self, thing: Thing) -> Vectors:
        return self(" ".join((thing.name or "thing", *thing.details)))

    def details(self, thing: Thing) -> Vectors:
        """(D,): what its description adds to its kind's logit, on average."""
        kind = thing.kind or "thing"
        phrases = [f"{kind} {detail}" for detail in thing.details]
        # A person's name adds little but noise to the gender, which is judged by itself.
        if thing.name and (thing.kind != PERSON or not thing.gender):
            phrases.append(thing.name)
        plain, *described = self(kind, *(phrases or [kind]))
        return np.asarray(np.mean(described, axis=0) - plain)

    def gender(self, thing: Thing) -> Vectors:
        """(D,): positive for someone of the stated gender, and zero if none is."""
        woman, man = self("woman", "man")
        return np.asarray((woman - man) * {"female": 1, "male": -1, None: 0}[thing.gender])
