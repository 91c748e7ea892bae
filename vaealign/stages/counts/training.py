"""EM. A link's count is the product of its two posteriors, unless the directions are trained apart.

Nothing here depends on a seed, and sums run in batch order, so a corpus always gives the same model.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from vaealign.arrays import Array, Tensors, named, part
from vaealign.corpus.batches import Batch
from vaealign.corpus.corpus import Corpus
from vaealign.corpus.deduplicate import Deduplicated
from vaealign.corpus.numbered import NumberedText
from vaealign.lattice.scores import Scores
from vaealign.settings import CountSettings
from vaealign.stages.counts.expectation import Counters, Expected, OwnCounts, Pass, expect
from vaealign.stages.counts.model import CountModel, CountScorer, Words
from vaealign.stages.counts.priors import estimate_tension, sized_for
from vaealign.stages.protocol import Guide, Languages, Scorer, Stages, Training

_OFFER_BATCHES = 16  # between moments for a checkpoint
_TENSION_BATCHES = 8
_GLOSSARY_WEIGHT = 2  # an entry is worth this many pairs


def train(settings: CountSettings, training: Training, earlier: Stages) -> CountModel:
    """Train the counts. If there is a network already, this is the recount, and it joins the HMM passes."""
    settings = sized_for(training.text, settings)
    if "vae" not in earlier:
        return _Trainer("counts", settings, training, None).run()
    from vaealign.runtime.torch_threads import one_torch_thread

    network = earlier["vae"].scorer(*training.text.sides)
    with one_torch_thread():
        return _Trainer("recounts", settings, replace(training, check_scores=None), network).run()


@dataclass
class _Trainer:
    name: str  # in the checkpoint and the progress
    settings: CountSettings
    training: Training
    network: Scorer | None

    def run(self) -> CountModel:
        """Run the passes of EM.

        A checkpoint has no pair's own counts. Only the sample's passes make any, so those run again.
        """
        settings, training, job = self.settings, self.training, self.training.job
        restored = training.checkpoint.restored(self.name)
        passes = _schedule(self.name, training.text, settings, training.guide)
        resumed = restored["pass"].item() if restored else 0
        first = resumed if resumed == len(passes) or not settings.leave_out else 0
        model = self._stored(restored) if first else CountModel.untrained(settings, *training.languages)
        own, words = OwnCounts(), Words.of(model.stems, *training.languages)
        for number in range(first, len(passes)):
            this, following = passes[number], passes[number + 1 : number + 2]
            counters = Counters(model, training.text.lines, job)
            fresh = OwnCounts() if following and settings.leave_out else None
            if restored and number == resumed:
                counters.restore(part(restored, "counters"))
            scorer = CountScorer(model, model.build_levels(job), words)
            if settings.adaptive and not this.hmm:
                tension = estimate_tension(self._few_scores(this, scorer, own), number == 0, job.processes)
                model = replace(model, settings=replace(settings, tension=settings.tempering * tension))
                scorer = scorer._replace(model=model)
            training.checkpoint.keep(self.name, partial(_state, number, model, counters))
            if not counters.batches:
                self._count_terms(this, scorer, counters)
            self._count_text(this, scorer, own, fresh, counters)
            if training.check_scores and not following:
                training.check_scores(counters.line_scores(job.processes))
            counts, tables = counters.totals(job.processes, 1 if following else settings.null_power)
            # With agreement, jumps and NULL are for the HMM; the last IBM-1 pass gives it its first.
            waiting = following and not following[0].hmm and not settings.independent
            model = replace(model, counts=counts, jumps_and_null=model.jumps_and_null if waiting else tables)
            own = fresh or OwnCounts()
        training.checkpoint.keep(self.name, partial(_state, len(passes), model, None))
        return model

    def _stored(self, state: Tensors) -> CountModel:
        settings = replace(self.settings, tension=state["tension"].item())
        return CountModel.from_tensors(settings, *self.training.languages, part(state, "model"))

    def _is_mine(self, index: int) -> bool:
        """Say whether this process counts a batch. It stays with one process, which has its own counts."""
        processes = self.training.job.processes
        return index % processes.size == processes.rank

    def _few_scores(self, this: Pass, scorer: CountScorer, own: OwnCounts) -> Iterator[Scores]:
        """Yield IBM-1's scores for this process's part of a few batches from all over the text."""
        for index in filter(self._is_mine, this.batches[:: len(this.batches) // _TENSION_BATCHES + 1]):
            batch = self.training.text.batch(index)
            yield from scorer.score(batch, own.matrix(index, batch, self.settings.leave_out), hmm=False)

    def _count_terms(self, this: Pass, scorer: CountScorer, counters: Counters) -> None:
        """Count the glossary's entries, and the new words of the lines of templates."""
        text, glossary = self.training.text, self.training.glossary

        def expect_terms(batch: Batch) -> Expected:
            return expect(scorer.score(batch, hmm=this.hmm), this, batch, self.settings.independent)

        entries = _renumbered(glossary, self.training.languages) if glossary else []
        slots = text.terms() if isinstance(text, Deduplicated) else []
        for batches, weight in ((entries, _GLOSSARY_WEIGHT), (slots, 1)):
            mine = (batch for index, batch in enumerate(batches) if self._is_mine(index))
            for found in self.training.job.map(expect_terms, mine):
                counters.add_terms(found, weight)

    def _count_text(
        self, this: Pass, scorer: CountScorer, own: OwnCounts, fresh: OwnCounts | None, counters: Counters
    ) -> None:
        text, guide, job = self.training.text, self.training.guide, self.training.job
        guided = set(guide.batches if guide else ())

        def expect_text(index: int) -> tuple[Expected, Array]:
            lines, batch = text.numbered_batch(index)
            with batch.turn():
                scores = scorer.score(batch, own.matrix(index, batch, self.settings.leave_out), this.hmm)
                if self.network and this.hmm:
                    scores = self.network(batch, scores)
                if guide and index in guided:
                    scores = guide(batch, scores)
                return expect(scores, this, batch, self.settings.independent), lines

        left = this.batches[counters.batches :]
        mine = job.map(expect_text, filter(self._is_mine, left))
        done = np.cumsum([text.batch_sizes[index] for index in this.batches]).tolist()
        for index in left:
            if self._is_mine(index):
                found, lines = next(mine)
                counters.add(found, lines)
                if fresh:
                    fresh.keep(index, found)
            job.progress(this.name, done[counters.batches], done[-1])
            counters.batches += 1
            if not fresh and counters.batches % _OFFER_BATCHES == 0:
                self.training.checkpoint.offer()


def _state(number: int, model: CountModel, counters: Counters | None) -> Tensors:
    counted = counters.state() if counters else {}
    state = {"pass": np.array([number]), "tension": np.array([model.settings.tension])}
    return state | named("model", model.tensors()) | named("counters", counted)


def _renumbered(glossary: Corpus, languages: Languages) -> list[Batch]:
    ids = [language.find(side.words) for language, side in zip(languages, glossary.sides)]
    batches = map(glossary.batch, range(len(glossary.batch_sizes)))
    return [
        Batch(*(side._replace(ids=new.take(side.ids)) for new, side in zip(ids, batch))) for batch in batches
    ]


def _schedule(name: str, corpus: NumberedText, settings: CountSettings, guide: Guide | None) -> list[Pass]:
    """Iterate on a sample, then count everything once."""
    fraction, guided = settings.sample_cells / corpus.cells, guide.batches if guide else ()
    sample = corpus.sample(fraction, np.random.default_rng(0), guided)
    kinds = [("IBM-1", cut) for cut in settings.ibm1_cuts] + [("HMM", cut) for cut in settings.hmm_cuts]
    passes = [
        Pass(f"{name} {number}/{len(kinds)}, {kind}", kind == "HMM", cut, sample)
        for number, (kind, cut) in enumerate(kinds, 1)
    ]
    return [*passes[:-1], passes[-1]._replace(batches=range(len(corpus.batch_sizes)))]
