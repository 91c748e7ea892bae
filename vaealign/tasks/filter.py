"""Judging each pair of a corpus: is it a translation, or which kind of noise?"""

from collections.abc import Iterator
from functools import partial
from itertools import accumulate, compress, islice
from numbers import Real
from typing import NamedTuple

import numpy as np

from vaealign.arrays import Array
from vaealign.corpus.batches import Batch, Ragged, Sentences, group_by_length
from vaealign.corpus.corpus import Corpus, as_corpus
from vaealign.corpus.numbered import NumberedText
from vaealign.decoding.filtering.copies import CopyJudge, are_copies
from vaealign.decoding.filtering.language import Spelling, Words
from vaealign.decoding.filtering.noise import KINDS, NoiseModel, made_up_noise
from vaealign.decoding.filtering.signs import Examiner, Signs
from vaealign.errors import UsageError, VaealignError, check_type
from vaealign.formats.bitext import Pairs
from vaealign.runtime.job import Job, Progress, silent
from vaealign.settings import DEFAULT_THRESHOLD, Reading
from vaealign.stages.counts.model import CountModel
from vaealign.tasks.align import Aligner
from vaealign.tasks.train import train

REASONS = (*KINDS, "wrong language", "copy", "empty")
_FOREIGN, _COPY, _EMPTY = range(len(KINDS), len(REASONS))
_SAMPLE_PAIRS, _RUN = 8000, 32  # the sample is made of runs of lines
_LEAST_PAIRS, _LEAST_WITH_A_MODEL = 100, 10


class Verdict(NamedTuple):
    reason: str | None  # why the pair is dropped, or None if it is kept
    noise: float  # the probability that it is noise


def filter(
    text: Pairs | Corpus,
    aligner: Aligner | None = None,
    *,
    threshold: float = DEFAULT_THRESHOLD,
    swap: bool | None = None,
    threads: int | None = None,
    progress: Progress = silent,
) -> Iterator[Verdict]:
    """Judge every line, and drop those whose probability of being noise exceeds the threshold.

    With no `aligner`, one is trained on the text. The whole text is read before the first verdict.
    """
    check_type("aligner", aligner, Aligner | None, "an Aligner")
    check_type("--threshold", threshold, Real, "a number")
    if not 0 < threshold < 1:
        raise UsageError(f"--threshold must be above 0 and below 1, not {threshold}")
    if swap and not aligner:
        raise UsageError("--swap is for a stored model, so it needs -m")
    job, reading = (
        aligner.job if aligner else Job.of(threads, progress),
        Reading(skip_long=True, keep_text=True),
    )
    corpus = aligner.read(text, reading) if aligner else as_corpus(text, reading, job)
    if corpus.pairs < (least := _LEAST_WITH_A_MODEL if aligner else _LEAST_PAIRS) and corpus.lines:
        remedy = "" if aligner else f", or {_LEAST_WITH_A_MODEL} and a model named with -m"
        raise VaealignError(
            f"{corpus.name}: too few pairs ({corpus.pairs}); learning what is normal takes {least}{remedy}"
        )
    reasons, noise = np.full(corpus.lines, _EMPTY, np.int8), np.ones(corpus.lines, np.float32)
    if corpus.pairs:
        aligner = aligner or train(corpus, "fast", threads=job.threads, progress=job.progress)
        _judge(aligner, corpus, swap, reasons, noise)
        _spare_right_copies(corpus, reasons == _COPY, noise)
    verdicts = zip(reasons, noise.astype(float).round(4))
    return (
        Verdict(REASONS[reason] if chance > threshold else None, float(chance)) for reason, chance in verdicts
    )


def _judge(aligner: Aligner, corpus: Corpus, swap: bool | None, reasons: Array, noise: Array) -> None:
    """Fill in each pair's probability of being noise, and its likeliest kind."""
    text, job = aligner.oriented(corpus, swap), aligner.job
    if not isinstance(counts := aligner.model.stages.get("counts"), CountModel):
        raise UsageError("filtering needs a model with a count stage, as fast, standard and best have")
    examine = Examiner(counts.scorer(*text.sides), text.sides, aligner.was_trained_on(corpus))
    words, (sample, order) = Words(text.sides), _sample(text)
    own = [words(batch)[1] for batch in sample]
    spellings = [
        Spelling.learn(
            text.sides[side], [(batch[side].ids, masks[side]) for batch, masks in zip(sample, own)]
        )
        for side in range(2)
    ]

    def signs(batches: list[Batch], made_up: bool = False) -> Signs | None:
        return Signs.joined(list(job.map(partial(examine, made_up=made_up), batches))) if batches else None

    mismatched, *cut = made_up_noise(sample, order, np.random.default_rng(0))
    real = Signs.joined(list(job.map(examine, sample)))
    model = NoiseModel.learn(real, [signs(mismatched, made_up=True), *map(signs, cut)])

    def judge(index: int) -> int:
        lines, batch = text.numbered_batch(index)
        with batch.turn():
            (every, own), chances = words(batch), model.chances(examine(batch))
        foreign = np.maximum(
            *(each.chance_foreign(side.ids, mask) for each, side, mask in zip(spellings, batch, own))
        )
        copies, other = are_copies(every, own), chances.sum(1)
        reasons[lines] = np.select(
            [copies, foreign > other.clip(max=0.5)], [_COPY, _FOREIGN], chances.argmax(1)
        )
        noise[lines] = np.maximum(np.maximum(other, foreign), copies)
        return len(lines)

    for done in accumulate(job.map(judge, range(len(text.batch_sizes)))):
        job.progress("filtering", done, text.pairs)


def _sample(text: NumberedText) -> tuple[list[Batch], Array]:
    """Return batches of pairs from all over the text, and the order that sorts those pairs by their lines."""
    stride = text.pairs // _SAMPLE_PAIRS + 1
    parts: list[tuple[Array, Sentences, Sentences]] = []
    for lines, batch in map(text.numbered_batch, range(len(text.batch_sizes))):
        if (rows := lines // _RUN % stride == 0).any() or not parts:
            rows |= not rows.any()
            parts.append((lines[rows], *batch.take(rows)))
    numbers, *sides = zip(*parts)
    source, target = (Ragged.joined(list(side)) for side in sides)
    groups = list(group_by_length(source.lengths, target.lengths))
    order = np.argsort(np.concatenate(numbers)[np.concatenate(groups)])
    return [Batch(source.take(rows), target.take(rows)) for rows in groups], order


def _spare_right_copies(corpus: Corpus, copies: Array, noise: Array) -> None:
    step = corpus.lines // _SAMPLE_PAIRS + 1
    judge = CopyJudge(islice(compress(corpus.texts(), ~copies), 0, None, step))
    for line, (source, _) in zip(np.flatnonzero(copies), compress(corpus.texts(), copies)):
        noise[line] = judge.is_untranslated(source)
