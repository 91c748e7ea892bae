"""Tuning on gold links: first the link scorer, then the search's weights, each judged on unseen pairs.

The general scorer's last round gives way to a network for each fold, trained on the other folds. The weights
learn from each network's odds on its own fold, so that they trust it only as far as it deserves on new text.
"""

from dataclasses import replace

import numpy as np

from vaealign.arrays import Array, Floats
from vaealign.decoding.loglinear.alignments import gains_in_turn
from vaealign.decoding.loglinear.candidates import Candidates
from vaealign.decoding.loglinear.decoder import LEAST_ODDS, LogLinear, general_weights, weights_from
from vaealign.decoding.loglinear.search import n_best
from vaealign.decoding.regression import logistic_regression
from vaealign.decoding.scorer.estimate import Estimate
from vaealign.decoding.scorer.examples import Annotated, Examples, assign_folds
from vaealign.decoding.scorer.network import Network, log_odds
from vaealign.decoding.scorer.scorer import LinkScorer, Round, keys_of
from vaealign.decoding.scorer.training import Schedule, as_tensors, train_network
from vaealign.links import POSSIBLE, SURE
from vaealign.runtime.job import Job
from vaealign.runtime.torch_threads import one_torch_thread
from vaealign.stages.protocol import Languages

FOLDS = 5

_EMBEDDING, _FIRST, _REACH = 16, 96, 2
_RATE, _JITTER = 0.01, 0.1
_STEPS, _MOST_STEPS = 5, 1500  # the first is times the square root of the number of cells
_DECAY, _EMBEDDING_DECAY = 3000, 300_000  # over the number of cells, as a prior's weight is

_START = 0.2 * general_weights() + weights_from({"link_scorer": 0.7})
_PULL = 300.0
# The error rate falls with any link whose probability exceeds (1 - AER) / 2, which is a little under a half.
_BOLDNESS = weights_from({"links": 0.3})


def train_supervised(
    general: LinkScorer, text: Languages, batches: list[Annotated], to_beat: list[Array], seed: int, job: Job
) -> tuple[LogLinear, Estimate]:
    """Tune the link scorer and the weights, and estimate the gain over each batch's links `to_beat`."""
    random, evidence = np.random.default_rng(seed), [batch.evidence for batch in batches]
    *kept, last = general.rounds
    judge = LinkScorer(kept).reader(text)
    examples = Examples.of([batch.judged_by(judge) for batch in batches], _REACH, general.with_encoder)
    candidates = Candidates.joined(list(map(Candidates.of, evidence, examples.cells)))
    folds = assign_folds([each.batch for each in evidence], random, FOLDS)[candidates.owners]
    scorer = replace(general, keys=keys_of(text))
    start = last.networks[0].widened(len(scorer.keys), _EMBEDDING, _FIRST)
    networks, candidates.links["learnt"] = _train_folds(
        start, examples, scorer.key_rows(text), folds, random, job
    )
    weights, linked = _train_weights(candidates, examples.labels, folds)

    def mask(batch: Annotated, cells: tuple[Array, ...], chosen: Array) -> Array:
        (matrix := np.zeros(batch.evidence.mean.shape, np.bool_))[cells] = chosen
        return matrix

    parts = np.split(linked, np.cumsum([len(cells[0]) for cells in examples.cells])[:-1])
    masks = to_beat, map(mask, batches, examples.cells, parts)
    estimate = Estimate.of(*(np.hstack(list(map(Annotated.tally, batches, each))) for each in masks))
    return LogLinear(weights, scorer=replace(scorer, rounds=[*kept, Round(networks, _REACH)])), estimate


def _train_folds(
    start: Network, examples: Examples, keys: Array, folds: Array, random: np.random.Generator, job: Job
) -> tuple[list[Network], Floats]:
    """Return a network for each fold, and each cell's odds from the one that did not learn from it."""
    (_, seen, labels), seeds = examples, random.integers(2**63, size=FOLDS).tolist()
    tensors, odds = as_tensors(seen, keys), np.zeros(len(labels), np.float32)

    def train_fold(fold: int) -> Network:
        pool = np.flatnonzero((folds != fold) & (labels != POSSIBLE))
        steps, size = min(int(_STEPS * len(pool) ** 0.5), _MOST_STEPS), max(len(pool), 1)
        schedule = Schedule(steps, _RATE, _DECAY / size, _EMBEDDING_DECAY / size, _JITTER)
        network = train_network(start, tensors, pool, labels == SURE, schedule, seeds[fold])
        odds[folds == fold] = log_odds(network, seen, keys)[folds == fold]
        return network

    networks: list[Network] = []
    job.progress("tuning", 0, FOLDS * (pairs := sum(len(np.unique(cells[0])) for cells in examples.cells)))
    with one_torch_thread():
        for network in job.map(train_fold, range(FOLDS)):
            networks.append(network)
            job.progress("tuning", len(networks) * pairs, FOLDS * pairs)
    return networks, odds


def _train_weights(candidates: Candidates, labels: Array, folds: Array) -> tuple[Array, Array]:
    """Return the weights from all folds, and the links of each fold under those from the others.

    They make a link's gain, beside the better links of a first decoding, its log odds.
    """
    odds, linked = candidates.links["learnt"], np.zeros(len(labels), np.bool_)
    order = np.lexsort((-odds, candidates.owners))  # about the order in which the search takes links
    likely = candidates._replace(links=candidates.links[order]).where(odds[order] > LEAST_ODDS)
    order = order[odds[order] > LEAST_ODDS]
    labels, folds = labels[order], folds[order]
    gains = gains_in_turn(likely, n_best(likely, _START + _BOLDNESS, 1).masks[0])

    def fit(learning: Array) -> Array:
        learning = learning & (labels != POSSIBLE)
        return np.add(
            logistic_regression(gains[learning], labels[learning] == SURE, _START, _PULL), _BOLDNESS
        )

    for fold in range(FOLDS):
        held_out = folds == fold
        linked[order[held_out]] = n_best(likely.where(held_out), fit(~held_out), 1).masks[0]
    return fit(folds >= 0), linked
