"""What can be asked of the engine besides a plain next token. No torch."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pathways.data.pictures import Picture
from pathways.engine.edits import Variant
from pathways.engine.reading import Answer, Reading, Request
from pathways.models.query import Query

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Vcd:
    """Scores are `weight` · z − `alpha` · y, where z are the logits, and y are those under the noisy picture."""

    noisy: Picture
    weight: float
    alpha: float


@dataclass(frozen=True)
class Dola:
    """Scores are log p − `alpha` · log q. Of the candidates, q is the one that diverges most from p."""

    candidates: tuple[int, ...]
    """Rows of `States`, to which the output head is applied."""
    alpha: float
    normed: bool
    """Whether the final norm comes first."""
    repetition_penalty: float = 1.0


@dataclass(frozen=True)
class Lens:
    """The logits if the model ended after this layer."""

    layer: int


Rule = Vcd | Dola | Lens


def formula(rule: Rule | None) -> Hashable:
    """Equal for rules that can be applied to many prompts in one call."""
    return (rule.weight, rule.alpha) if isinstance(rule, Vcd) else rule


def _with_contrast(variant: Variant, rule: Rule | None) -> tuple[Variant, ...]:
    if isinstance(rule, Vcd):
        return variant, replace(variant, query=replace(variant.query, picture=rule.noisy))
    return (variant,)


@dataclass(frozen=True)
class Decoded(Request[Reading]):
    """The next token under a decoding rule."""

    variant: Variant
    rule: Rule

    @property
    def passes(self) -> tuple[Variant, ...]:
        return _with_contrast(self.variant, self.rule)


class Text(NamedTuple):
    text: str
    tokens: tuple[int, ...]
    """Without the end token."""


@dataclass(frozen=True)
class Reply(Request[Text]):
    """A generated reply. The edits and the rule act at every step."""

    variant: Variant
    most_tokens: int
    rule: Rule | None = None
    seed: int | None = None
    """Sample with this seed. Without one, decoding is greedy."""

    @property
    def streams(self) -> tuple[Variant, ...]:
        return _with_contrast(self.variant, self.rule)

    @property
    def queries(self) -> tuple[Query, ...]:
        return tuple(variant.query for variant in self.streams)


class Weights(NamedTuple):
    by_group: Floats
    """[layers, heads, GROUPS]: the last token's attention weights, summed over each group's keys."""
    image_share: float
    """Of the prompt's tokens."""


@dataclass(frozen=True)
class _OfPass(Request[Answer]):
    variant: Variant

    @property
    def passes(self) -> tuple[Variant, ...]:
        return (self.variant,)


class States(_OfPass[Floats]):
    """[layers + 1, width]: the last token's embedding, and then its output of each block."""


class Attention(_OfPass[Weights]):
    pass


class Features(NamedTuple):
    """Enough of the image's embeddings V and a draw of noise ε to compare V with V + σε at any σ."""

    mean: Floats
    noise_mean: Floats
    """[width]: over the tokens."""
    products: Floats
    """[3, tokens]: V·V, V·ε and ε·ε."""

    def cosine(self, sigma: float) -> float:
        """Between each clean and noisy token, averaged."""
        clean, mixed, noise = self.products.astype(float)
        lengths = np.sqrt(clean * (clean + 2 * sigma * mixed + sigma**2 * noise))
        return float(((clean + sigma * mixed) / np.maximum(lengths, 1e-30)).mean())


@dataclass(frozen=True)
class Embedded(Request[Features]):
    query: Query
    seed: int
    """That of a `Noise` edit."""

    @property
    def queries(self) -> tuple[Query, ...]:
        return (self.query,)


@dataclass(frozen=True)
class Codes(Request[list[int] | None]):
    """Those that the model's quantizer gives a picture, if it has one."""

    picture: Picture

    @property
    def queries(self) -> tuple[Query, ...]:
        return (Query(self.picture, "?"),)


@dataclass(frozen=True)
class MaskingShift(Request[Floats]):
    """[layers, tokens, width]: the vision encoder's mean state over masked copies of a picture, minus its own."""

    query: Query
    copies: int
    share: float
    seed: int

    @property
    def queries(self) -> tuple[Query, ...]:
        return (self.query,)
