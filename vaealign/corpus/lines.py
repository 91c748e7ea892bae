"""From results for each batch to results for each line."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import chain, islice, repeat

import numpy as np

from vaealign.corpus.batches import Batch
from vaealign.corpus.corpus import Corpus
from vaealign.corpus.token_map import TokenMap, TokenMaps
from vaealign.runtime.job import Job


def map_lines[Result](
    corpus: Corpus,
    function: Callable[[Batch, TokenMaps], list[Result]],
    job: Job,
    tokens: int = 0,
    report: Callable[[int], None] = lambda done: None,
    working: Callable[[], AbstractContextManager[None]] = nullcontext,
) -> Iterator[Result | None]:
    """Run `function` on every batch. The main process gets each line's result, or None if a side is empty.

    Batches are joined until they have this many `tokens` on a side, padding included. `working` is entered
    while results are waited for, and left before the caller gets any.
    """

    def run(indices: list[int]) -> Iterator[tuple[int, Result]]:
        lines, batches = zip(*map(corpus.numbered_batch, indices))
        source, target = map(TokenMap.joined, zip(*map(corpus.token_maps, indices)))
        with (batch := Batch.joined(batches)).turn():
            return zip(np.concatenate(lines).tolist(), function(batch, (source, target)))

    processes = job.processes
    windows = [processes.shard(_joined(corpus, window, tokens)) for window in corpus.windows]
    groups, done = list(chain.from_iterable(windows)), 0
    found = job.at_most(len(groups)).map(run, groups)
    for window in windows:
        with working():
            mine = dict(chain.from_iterable(islice(found, len(window))))
        if parts := processes.gather(mine):
            results = parts[0]
            for part in parts[1:]:
                results |= part
            yield from map(results.get, range(done, done := max(results) + 1))
            report(done)
    yield from repeat(None, (corpus.lines - done) * processes.is_main)


def _joined(corpus: Corpus, window: range, tokens: int) -> list[list[int]]:
    """Group a window's batches, which are in order of width, with padding to about twice a width at most."""
    groups: list[list[int]] = []
    pairs = 0
    for index in window:
        size, width = corpus.batch_sizes[index], corpus.batch_widths[index]
        roomy = (pairs + size) * width * max(width // 64, 1) <= tokens
        if groups and roomy and width <= 2 * corpus.batch_widths[groups[-1][0]] + 8:
            groups[-1].append(index)
            pairs += size
        else:
            groups.append([index])
            pairs = size
    return groups
