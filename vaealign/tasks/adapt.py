"""Adapting a model's encoder to a gold, in folds, so that no pair's evidence has seen its links."""

from collections.abc import Sequence

import numpy as np

from vaealign.decoding.scorer.examples import Annotated, GoldBatch, assign_folds, link_labels
from vaealign.model.model import Model
from vaealign.runtime.job import Job
from vaealign.stages.encoder.adapters import averaged
from vaealign.stages.encoder.adapting import LabelledPair, train_adapters
from vaealign.stages.encoder.model import Encoder
from vaealign.stages.protocol import Languages

_FOLDS = 4
_EPOCHS, _MOST_PIECES = 4, 60_000  # for each fold


def labelled_pairs(encoder: Encoder, text: Languages, batches: Sequence[GoldBatch]) -> list[LabelledPair]:
    spell = encoder.speller(*text)
    return [
        LabelledPair(source, target, labels[: len(source), : len(target)])
        for batch, maps, gold in batches
        for source, target, labels in zip(*spell(batch), link_labels(maps, gold))
    ]


def in_folds(batches: Sequence[GoldBatch], seed: int) -> list[list[GoldBatch]]:
    """Divide the pairs among the folds."""
    folds = assign_folds([each.batch for each in batches], np.random.default_rng(seed), _FOLDS)
    by_batch = np.split(folds, np.cumsum([len(each.gold) for each in batches])[:-1])
    return [
        [
            each.take(rows)
            for each, own in zip(batches, by_batch)
            if (rows := np.flatnonzero(own == fold).tolist())
        ]
        for fold in range(_FOLDS)
    ]


def adapt(
    model: Model, text: Languages, folds: list[list[GoldBatch]], seed: int, job: Job
) -> tuple[Model, list[Annotated]]:
    """Train adapters without each fold. Return the model with their mean, and each fold's own evidence."""
    encoder = model.encoder
    assert encoder is not None
    pairs = [labelled_pairs(encoder, text, fold) for fold in folds]
    others = [[pair for fold in pairs if fold is not own for pair in fold] for own in pairs]
    found = train_adapters(encoder.open(encoder.device), others, _EPOCHS, _MOST_PIECES, seed, job)
    unseen: list[Annotated] = []
    for adapters, fold in zip(found, folds):
        unseen += model.with_stages(encoder=encoder.tuned_with(adapters)).annotated(text, fold, job)
    return model.with_stages(encoder=encoder.tuned_with(averaged(found))), unseen
