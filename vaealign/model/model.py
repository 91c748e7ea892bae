"""A trained model: its stages and its decoder."""

from collections.abc import Container, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from vaealign.arrays import Floats
from vaealign.corpus.batches import Batch
from vaealign.corpus.vocabulary import Vocabulary
from vaealign.decoding.evidence import FeatureExtractor, Search
from vaealign.decoding.loglinear.decoder import LogLinear
from vaealign.decoding.scorer.examples import Annotated, GoldBatch
from vaealign.decoding.scorer.profiles import LEAST_WORDS, Profiles
from vaealign.decoding.scorer.scorer import LinkScorer, general_scorer
from vaealign.model.origin import Origin
from vaealign.presets import STAGES
from vaealign.runtime.job import Job
from vaealign.settings import CPU, DEFAULT_SEED, CountSettings, Decoding
from vaealign.stages.counts.model import CountModel
from vaealign.stages.encoder.model import Encoder
from vaealign.stages.protocol import BothScores, Languages, Scorer, Stage, Stages, chain


@dataclass(frozen=True)
class Model:
    preset: str
    seed: int
    origin: Origin
    source: Vocabulary
    target: Vocabulary
    stages: Stages
    decoder: str = "posterior"  # its preset's
    link_scorer: LinkScorer | None = None  # the general one, as it was when the model was trained
    neighbours: tuple[Floats | None, Floats | None] = (
        None,
        None,
    )  # of each side's words, for the link scorer
    loglinear: LogLinear | None = None  # once it is tuned
    device: str = CPU  # of the networks and the lattice

    @classmethod
    def untrained(cls) -> Model:
        """Make a model that has learnt nothing, as a lattice for an encoder alone."""
        words = Vocabulary([], np.zeros(0, np.int64))
        stages = {"counts": CountModel.untrained(CountSettings(), words, words)}
        return cls("fast", DEFAULT_SEED, Origin([], "utf-8", False, 0, ""), words, words, stages)

    @property
    def languages(self) -> Languages:
        return self.source, self.target

    @property
    def encoder(self) -> Encoder | None:
        return stage if isinstance(stage := self.stages.get("encoder"), Encoder) else None

    @property
    def general_scorer(self) -> LinkScorer:
        return general_scorer(with_encoder=True) if self.encoder else self.link_scorer or general_scorer()

    @property
    def tuned_on_gold(self) -> bool:
        return self.loglinear is not None and self.loglinear.scorer is not None

    @property
    def tuned_with_encoder(self) -> bool:
        """Whether its tuned scorer reads an encoder's similarities."""
        return bool(self.loglinear and self.loglinear.scorer and self.loglinear.scorer.with_encoder)

    @property
    def uses_torch(self) -> bool:
        return any(stage.uses_torch for stage in self.stages.values())

    @property
    def default_decoder(self) -> str:
        return default_decoder(self.decoder, self.tuned_on_gold, self.stages, min(map(len, self.languages)))

    def with_stages(self, **changes: Stage | None) -> Model:
        """Return a copy with these stages added or replaced, or where one is None, removed."""
        stages = {**self.stages, **changes}
        return replace(self, stages={name: stage for name in STAGES if (stage := stages.get(name))})

    def untuned(self) -> Model:
        """Return the model as it was before any tuning."""
        encoder = self.encoder.tuned_with({}) if self.encoder and self.encoder.tuned else self.encoder
        return replace(self, loglinear=None).with_stages(encoder=encoder)

    def on(self, device: str) -> Model:
        """Move the stages to a device, and return the model that scores there."""
        for stage in self.stages.values():
            stage.move(device)
        return replace(self, device=device)

    def scorer(self, source: Vocabulary, target: Vocabulary) -> Scorer:
        """Make the scorer of all the stages, for batches whose ids number these words."""
        chained = chain(self.stages, source, target)

        def score(batch: Batch, earlier: BothScores | None = None, /) -> BothScores:
            forward, reverse = chained(batch, earlier)
            return forward._replace(device=self.device), reverse._replace(device=self.device)

        return score

    def feature_extractor(self, source: Vocabulary, target: Vocabulary) -> FeatureExtractor:
        """Return what the link scorer and the log-linear decoder read, for the same batches."""
        scorer = self.scorer(source, target)
        counts, text = self.stages.get("counts"), (source, target)
        links = counts.links_by_word if isinstance(counts, CountModel) else (None, None)
        profiles = partial(Profiles.of, text, self.languages, links, self.neighbours)
        return FeatureExtractor(scorer, self.languages, text, profiles)

    def annotated(self, text: Languages, batches: Sequence[GoldBatch], job: Job) -> list[Annotated]:
        """Add the evidence to such batches."""
        with self.threaded():
            extractor = self.feature_extractor(*text)
            return list(job.map(lambda each: Annotated(extractor(each.batch), each.maps, each.gold), batches))

    def search(self, text: Languages, decoding: Decoding) -> Search | None:
        """Make the decoder for batches whose ids number these words, or None if it reads only the lattice."""
        decoder = self.default_decoder if decoding == Decoding() else decoding.decoder
        # A tuning with no gold has passed no check, so it is used only when it is asked for.
        tuned = self.loglinear if decoding.decoder or self.tuned_on_gold else None
        if decoder == "scorer":
            scorer = (tuned and tuned.scorer) or self.general_scorer
            return scorer.search(text, decoding.threshold)
        return (tuned or LogLinear()).search(text) if decoder == "loglinear" else None

    def threaded(self) -> AbstractContextManager[None]:
        """Return the context to hold while several threads score a batch each."""
        if not self.uses_torch:
            return nullcontext()
        from vaealign.runtime.torch_threads import one_torch_thread

        return one_torch_thread()


def default_decoder(of_preset: str, tuned_on_gold: bool, stages: Container[str], words: int) -> str:
    """Choose the default decoder. `words` is the size of the smaller vocabulary."""
    if tuned_on_gold:
        return "loglinear"
    if "encoder" in stages:
        return "scorer"
    if of_preset == "scorer":
        return "scorer" if words >= LEAST_WORDS else "posterior"
    return of_preset
