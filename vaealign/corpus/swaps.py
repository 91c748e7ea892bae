"""Swapped sides give plausible nonsense, so a text's words are checked against the model's languages."""

from vaealign.corpus.vocabulary import Vocabulary
from vaealign.errors import VaealignError

# Text counts as swapped if the other order fits better by this many nats a token, and in all.
_GAIN, _EVIDENCE = 1.0, 20.0


class SwapWatch:
    def __init__(self, languages: tuple[Vocabulary, Vocabulary]) -> None:
        self._languages, self._gain, self._tokens = languages, 0.0, 0

    def add(self, sides: tuple[Vocabulary, ...]) -> "SwapWatch":
        """More text: a source, or a source and a target."""
        for sign, order in ((-1, self._languages), (1, self._languages[::-1])):
            self._gain += sign * sum(map(Vocabulary.log_likelihood, order, sides))
        self._tokens += sum(int(side.counts.sum()) for side in sides)
        return self

    @property
    def swapped(self) -> bool:
        return self._gain > max(_GAIN * self._tokens, _EVIDENCE)

    def check(self, name: str, remedy: str) -> None:
        if self.swapped:
            raise VaealignError(
                f"{name}: the words fit the model far better with source and target exchanged; {remedy}"
            )
