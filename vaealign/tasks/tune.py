"""Tuning a trained model's log-linear decoder, on text alone or on gold links."""

import logging
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from vaealign.corpus.batches import Batch, number_pairs
from vaealign.corpus.checks import check_not_empty
from vaealign.corpus.corpus import Corpus
from vaealign.corpus.numbered import NumberedText
from vaealign.decoding.loglinear.contrastive import free_weights, train_contrastive
from vaealign.decoding.scorer.estimate import Estimate
from vaealign.decoding.scorer.examples import GoldBatch
from vaealign.errors import VaealignError, check_type
from vaealign.formats.bitext import Pairs
from vaealign.presets import choose_recipe
from vaealign.settings import (
    DEFAULT_RECIPE,
    DEFAULT_SEED,
    DEFAULT_THRESHOLD,
    Decoding,
    TuneSettings,
    check_seed,
)
from vaealign.tasks.align import Aligner
from vaealign.tasks.evaluate import check_gold_order
from vaealign.tasks.labelled import GoldSource, Labelled

log = logging.getLogger(__name__)

LEAST_GOLD_PAIRS = 10  # two for each fold of the cross-validation
_MOST_GOLD_CELLS = 5_000_000  # about 10,000 pairs; the link scorer's steps would not reach more


def tune(
    aligner: Aligner,
    text: Pairs | Corpus | None = None,
    recipe: str = DEFAULT_RECIPE,
    *,
    force: bool = False,
    swap: bool | None = None,
    seed: int = DEFAULT_SEED,
    **settings: Any,
) -> Aligner:
    """Return a copy of `aligner` whose decoder is tuned on a sample of `text`, or of the training corpus.

    `settings` change the recipe's, such as `noise="delete"`. A tuning on gold is replaced only with `force`.
    """
    _check_arguments(aligner, seed)
    chosen, model = choose_recipe(recipe, settings), aligner.model.untuned()
    free_weights(chosen)  # so that a wrong name is refused before the text is read
    check_replaceable(aligner, force)
    corpus = aligner.training_corpus() if text is None else aligner.read(text)
    check_not_empty(corpus, "tune")
    oriented, random = aligner.oriented(corpus, swap), np.random.default_rng(seed)
    batches = _sample(oriented, chosen, random)
    with model.threaded():
        extractor = model.feature_extractor(*oriented.sides)
        decoder = train_contrastive(extractor, batches, chosen, random, aligner.job)
    return Aligner(replace(model, loglinear=decoder), aligner.job)


def _check_arguments(aligner: Aligner, seed: int) -> None:
    check_type("the first argument", aligner, Aligner, "an Aligner")
    check_seed(seed)


def _sample(corpus: NumberedText, settings: TuneSettings, random: np.random.Generator) -> list[Batch]:
    batches = list(map(corpus.batch, corpus.sample(settings.sample_cells / corpus.cells, random)))
    longest = (np.maximum(batch.source.lengths, batch.target.lengths) for batch in batches)
    short = [np.flatnonzero(lengths <= settings.max_length) for lengths in longest]
    return [batch.take(rows) for batch, rows in zip(batches, short) if len(rows)] or batches


def check_replaceable(aligner: Aligner, force: bool) -> None:
    if aligner.model.tuned_on_gold and not force:
        raise VaealignError("the model is tuned on gold, which tuning without gold would lose; pass --force")


def tune_on_gold(
    aligner: Aligner,
    text: Pairs | Corpus,
    gold: GoldSource,
    *,
    one_based: bool | None = None,
    swap: bool | None = None,
    seed: int = DEFAULT_SEED,
) -> tuple[Aligner, Estimate]:
    """Return a copy of `aligner` that follows the gold's style, and the cross-validated error rates.

    Unless the estimate says `kept`, this is `aligner` itself. `swap` says that the gold has the model's
    target first; so may the text, which its words show.
    """
    from vaealign.decoding.scorer.supervised import train_supervised
    from vaealign.tasks.adapt import adapt, in_folds

    _check_arguments(aligner, seed)
    labelled, model = Labelled(text, gold, "tuning", one_based), aligner.model.untuned()
    labelled.text = aligner.read(labelled.text)
    backwards = _orient(aligner, labelled, swap)
    oriented = aligner.oriented(labelled.text, backwards)
    labelled.gold = [pair.swapped() if backwards else pair for pair in labelled.gold]
    batches = _gold_batches(labelled, oriented, backwards, np.random.default_rng(seed))
    if model.encoder:
        folds = in_folds(batches, seed)
        batches = list(chain.from_iterable(folds))
    seen = model.annotated(sides := oriented.sides, batches, aligner.job)
    search = model.search(sides, Decoding())
    to_beat = [search(each)[0] if search else each.mean > DEFAULT_THRESHOLD for each, _, _ in seen]
    if model.encoder:
        model, seen = adapt(model, sides, folds, seed, aligner.job)
    decoder, estimate = train_supervised(model.general_scorer, sides, seen, to_beat, seed, aligner.job)
    return Aligner(replace(model, loglinear=decoder), aligner.job) if estimate.kept else aligner, estimate


def _orient(aligner: Aligner, labelled: Labelled, swap: bool | None) -> bool:
    """Put the gold in the text's order, check it, and say if that is the opposite of the model's."""
    text = labelled.text
    backwards = aligner.is_backwards(text, swap)
    if swap and not backwards:
        labelled.gold = [pair.swapped() for pair in labelled.gold]
    if swap is not False:
        remedy = f"{'exchange -s and -t, and ' if backwards else ''}leave out --swap" if swap else None
        found = aligner.stream(text, Decoding("posterior"), swap=backwards)
        check_gold_order(found, labelled.gold, labelled.name, labelled.gold_name, remedy)
    labelled.check()
    return backwards


def _gold_batches(
    labelled: Labelled, text: NumberedText, backwards: bool, random: np.random.Generator
) -> list[GoldBatch]:
    """Return the batches with their gold.

    Pairs with no link are left out, as they were more likely skipped than found to have none.
    """
    batches, cells, pairs = [], 0, 0
    for index in random.permutation(len(text.batch_sizes)).tolist():
        if cells > _MOST_GOLD_CELLS and pairs >= LEAST_GOLD_PAIRS:
            log.info("tuning on a sample of %s of the gold's pairs", f"{pairs:,}")
            break
        lines, batch = text.numbered_batch(index)
        if rows := [row for row, line in enumerate(lines) if labelled.gold[line].possible]:
            source, target = labelled.text.token_maps(index)[:: -1 if backwards else 1]
            batches.append(
                GoldBatch(batch, (source, target), [labelled.gold[line] for line in lines]).take(rows)
            )
            pairs += len(rows)
            cells += int(batch.source.lengths[rows] @ batch.target.lengths[rows])
    if (different := len(set(number_pairs([batch for batch, _, _ in batches])))) < LEAST_GOLD_PAIRS:
        raise VaealignError(
            f"{labelled.gold_name} has links for {different} different pairs; cross-validation needs "
            f"{LEAST_GOLD_PAIRS}, and 50 or more are better"
        )
    if blank := text.pairs - sum(bool(pair.possible) for pair in labelled.gold):
        log.warning(f"%s has no links for {blank:,} of the pairs; they are left out", labelled.gold_name)
    return batches
