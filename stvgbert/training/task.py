"""What a system gives the training loop."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from torch import Tensor, nn

from stvgbert.datasets.records import Record
from stvgbert.tube import Tube

Batch = dict[str, Tensor]


class Examples(Protocol):
    """Training data. It is copied to loader processes, so it holds no network."""

    def __len__(self) -> int:
        """Examples per epoch."""
        ...

    def record(self, index: int) -> Record:
        """The label behind an example. Its `confidence` weighs the example's loss."""
        ...

    def draw(self, index: int, rng: np.random.Generator) -> Any:
        """One example. All of its randomness comes from `rng`."""
        ...

    def collate(self, examples: Sequence[Any]) -> Batch: ...


class Task(Protocol):
    @property
    def network(self) -> nn.Module: ...

    @property
    def examples(self) -> Examples: ...

    def pretrained_parameters(self) -> Iterable[nn.Parameter]:
        """The parameters whose learning rate is multiplied by `pretrained_rate_factor`."""
        ...

    def losses(self, forward: Callable[..., Any], batch: Batch) -> dict[str, Tensor]:
        """Weighted losses by name, each of shape (B,).

        Call `forward`, once, in place of the network: it adds mixed precision and gradient sharing.
        An example's loss may not depend on the rest of the batch.
        """
        ...

    def predict(self, records: Sequence[Record], device: Any) -> list[Tube]:
        """Answer validation records from the stored features. They come without their labels.

        A tube's score should say how likely it is that the target is there at all.
        """
        ...

    def save(self, folder: Path) -> None:
        """Write the model into an existing folder."""
        ...
