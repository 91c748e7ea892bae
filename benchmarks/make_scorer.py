"""Remake the package's general link scorer, from the dev golds of en-cs, en-ja, en-ro and en-fr alone.

Each gold is aligned by models of many sizes, so that the scorer serves them all. No test gold is used.
docs/scorer.md describes the method.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import safetensors.numpy
from sets import data_parser, train, unpack

import vaealign
from vaealign.decoding.scorer import scorer
from vaealign.decoding.scorer.examples import Annotated, Examples, GoldBatch
from vaealign.decoding.scorer.inputs import Inputs
from vaealign.decoding.scorer.network import Network
from vaealign.decoding.scorer.scorer import LinkScorer, Round
from vaealign.decoding.scorer.training import Schedule, as_tensors, train_network
from vaealign.formats.gold import read_gold
from vaealign.formats.tokens import tokens_of
from vaealign.links import POSSIBLE, SURE, Gold
from vaealign.model.model import Model
from vaealign.runtime.job import Job, silent
from vaealign.runtime.torch_threads import one_torch_thread

# Each gold's share of the examples. That of en-fr has only 37 pairs.
SHARES = {"en-cs": 1, "en-ja": 1, "en-ro": 1, "en-fr": 0.25}
# Presets, and how many pairs they train on. The gold's pairs come first.
MODELS = [
    *(("fast", pairs) for pairs in (30, 200, 1000, 5000, 20_000, 100_000, 2_000_000)),
    *(("standard", pairs) for pairs in (10_000, 100_000)),
]
PHRASES, LONGEST_PHRASE = 4, 6  # tried in each pair
POOL = 4_000_000


class Recipe(NamedTuple):
    # Each round's first and second width, the reach that it learns with, and the one that it runs with.
    rounds: list[tuple[int, int, int, int]]
    schedule: Schedule
    modesty: float  # scales the last log odds, which are too sure of languages that they were not fitted to
    networks: int = 1  # in each round
    with_encoder: bool = False


SCHEDULE = Schedule(steps=20_000, rate=0.005, decay=0.1, embedding_decay=0, jitter=0.13, symmetric=True)
RECIPE = Recipe([(32, 32, 1, 1), (32, 32, 0, 0)], SCHEDULE, modesty=0.75)


def gold_batches(text: vaealign.Corpus, gold: list[Gold]) -> list[GoldBatch]:
    return [
        GoldBatch(batch, text.token_maps(index), [gold[line] for line in lines])
        for index, (lines, batch) in enumerate(map(text.numbered_batch, range(len(text.batch_sizes))))
    ]


def annotated(model: Model, pairs: list, gold: list[Gold]) -> list[Annotated]:
    text = vaealign.Corpus(pairs, subwords="none")
    return model.annotated(text.sides, gold_batches(text, gold), Job())


def phrases(pairs: list, gold: list[Gold]) -> tuple[list, list[Gold]]:
    """Cut short pairs out of the gold's, where no sure link leaves them, as users align titles too."""
    random, found = np.random.default_rng(0), []
    for (source, target), (sure, possible) in zip(pairs, gold):
        source, target = tokens_of(source), tokens_of(target)
        for first in random.permutation(len(source))[:PHRASES].tolist():
            rows = range(first, min(first + random.integers(1, LONGEST_PHRASE + 1), len(source)))
            partners = [j for i, j in sure if i in rows]
            columns = range(min(partners, default=0), max(partners, default=-1) + 1)
            if 0 < len(columns) <= 2 * len(rows) + 1 and all(i in rows for i, j in sure if j in columns):
                inside = (
                    {(i - first, j - columns[0]) for i, j in kind if i in rows and j in columns}
                    for kind in (sure, possible)
                )
                found.append((([source[i] for i in rows], [target[j] for j in columns]), Gold(*inside)))
    return [pair for pair, _ in found], [links for _, links in found]


def without_test(folder: Path) -> list:
    """Return a set's text, which then begins with its dev pairs."""
    tests = (folder / "test.gold").read_bytes().count(b"\n")
    return list(islice(vaealign.Files(folder / "corpus.src", folder / "corpus.tgt"), tests, None))


def model_of(text: list, preset: str, folder: Path) -> Model:
    """Train a model, unless the folder has it from an earlier run."""
    if not (kept := folder / f"{preset}-{len(text)}").exists():
        vaealign.train(text, preset, device="cpu").save(kept)
    return vaealign.load(kept, device="cpu").model


def aligned_golds(folder: Path, usual: Path) -> Iterator[list[Annotated]]:
    """Yield one set's dev pairs, as each model sees them. `usual` has the set as the benchmarks cut it."""
    gold, text = read_gold(folder / "dev.gold"), without_test(folder)
    for preset, size in dict.fromkeys((preset, min(size, len(text))) for preset, size in MODELS):
        model, pairs = model_of(text[:size], preset, folder), text[: min(size, len(gold))]
        yield annotated(model, pairs, gold)
        if preset == "fast":
            largest = model
    if not (usual / "recounted").exists():  # as `best` is in models up to format 4
        train("best", usual, "-m", "recounted", "--set", "recount=true")
    best = vaealign.load(usual / "recounted", device="cpu").model
    yield from [annotated(best, pairs, gold)] * 2  # as much as `standard` counts
    yield annotated(largest, *phrases(pairs, gold))
    # Models up to format 4 know nothing of their words' neighbours.
    yield annotated(replace(largest, neighbours=(None, None)), pairs, gold)


def train_round(groups: list[list[Annotated]], weights: list[float], shape: tuple, recipe: Recipe) -> Round:
    (first, second, learning_reach, reach), random = shape, np.random.default_rng(0)
    parts = [Examples.of(group, learning_reach, recipe.with_encoder) for group in groups]
    told = [part.labels != POSSIBLE for part in parts]
    chances = np.concatenate([mask * weight / mask.sum() for mask, weight in zip(told, weights)])
    pool = random.choice(len(chances), POOL, p=chances / chances.sum())
    seen = as_tensors(Inputs.joined([part.seen for part in parts]), np.zeros((1, 2), np.int32))
    sure = np.concatenate([part.labels for part in parts]) == SURE
    start = Network.zeros(0, 0, first, second, recipe.with_encoder)
    train = partial(train_network, start, seen, pool, sure, recipe.schedule)
    return Round(list(Job.of(None, silent).map(train, range(recipe.networks))), reach)


def train_scorer(groups: list[list[Annotated]], weights: list[float], recipe: Recipe) -> LinkScorer:
    """Train on groups of batches. Each group has its weight's share of the examples."""
    rounds = []
    for shape in recipe.rounds:
        rounds.append(train_round(groups, weights, shape, recipe))
        judge = LinkScorer(rounds[-1:]).reader([])
        groups = [[batch.judged_by(judge) for batch in group] for group in groups]
    rounds[-1].networks[:] = [
        each._replace(last=each.last * recipe.modesty, last_bias=each.last_bias * recipe.modesty)
        for each in rounds[-1].networks
    ]
    return LinkScorer(rounds)


def main() -> None:
    arguments = data_parser(__doc__)
    arguments.add_argument("--keep", type=Path, help="a folder for the models, which later runs then reuse")
    arguments.add_argument(
        "--output", type=Path, default=Path(scorer.__file__).with_name(scorer.GENERAL_FILE)
    )
    options, groups, weights = arguments.parse_args(), [], []
    with TemporaryDirectory() as scratch, one_torch_thread():
        for name in SHARES:
            unpack(options.data, name, options.pairs, usual := Path(options.keep or scratch, name).absolute())
            unpack(options.data, name, max(size for _, size in MODELS), whole := usual / "whole")
            own = list(aligned_golds(whole, usual))
            # A model of few pairs has fewer examples, which would be learnt by heart.
            sizes = np.sqrt([sum(len(batch.gold) for batch in group) for group in own])
            groups, weights = groups + own, [*weights, *(SHARES[name] * sizes / sizes.sum())]
        options.output.write_bytes(safetensors.numpy.save(train_scorer(groups, weights, RECIPE).tensors()))


if __name__ == "__main__":
    main()
