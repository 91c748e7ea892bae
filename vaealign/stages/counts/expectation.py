"""What one pass of EM finds in a batch, and its sums over the batches."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vaealign.arrays import Array, Floats, Ints, Tensors, joined, part
from vaealign.corpus.batches import Batch
from vaealign.corpus.spool import Spool
from vaealign.lattice.cpu import posteriors
from vaealign.lattice.scores import Scores
from vaealign.runtime.jit import kernel
from vaealign.runtime.job import Job, Worker
from vaealign.runtime.processes import ProcessGroup
from vaealign.stages.counts.jumps_and_null import JumpAndNullCounter, JumpAndNullTables, Observed
from vaealign.stages.counts.model import NOTHING_HIDDEN, CountModel
from vaealign.stages.counts.sparse import Entries, SparseCounts
from vaealign.stages.protocol import pair_scores

_LONG = 60  # tokens
_WAITING_ENTRIES, _WAITING_JUMPS = 64, 4  # batches; a table pauses now and then, to merge


class Pass(NamedTuple):
    name: str
    hmm: bool
    cut: float
    batches: Sequence[int]


class Expected(NamedTuple):
    tables: list[tuple[Ints, Entries]]  # for each, the counts and their flat indices in the batch
    observed: tuple[Observed, Observed]
    pair_scores: Array


def expect(scores: tuple[Scores, Scores], this: Pass, batch: Batch, independent: bool) -> Expected:
    forward, reverse = (posteriors(direction, count_jumps=True) for direction in scores)
    both = forward.links.transpose(0, 2, 1), reverse.links
    if independent:
        tables = [_sparse(batch, np.ascontiguousarray(links), this.cut) for links in both]
    else:
        tables = [_agreed(batch, np.multiply(*both, out=reverse.links), this)]
    observed = Observed.of(batch.source, forward, reverse), Observed.of(batch.target, reverse, forward)
    return Expected(tables, observed, pair_scores(batch, forward.log_likelihood, reverse.log_likelihood))


def _agreed(batch: Batch, product: Floats, this: Pass) -> tuple[Ints, Entries]:
    if this.hmm:
        return _sparse(batch, product, this.cut)
    # IBM-1's posteriors are flat, the more so in long pairs: it counts their root, and has a lower cut there.
    cells, entries = _sparse(batch, product, (this.cut * min(1, _LONG / max(product.shape[1:]))) ** 2)
    return cells, entries._replace(value=np.sqrt(entries.value))


def _sparse(batch: Batch, counts: Floats, cut: float) -> tuple[Ints, Entries]:
    """Return the counts (batch, source, target) that reach the cut, and their flat indices."""
    cells, source, target = np.empty((3, counts.size), np.int32)
    size = _keep(
        batch,
        counts,
        np.float32(cut),
        cells,
        Entries(source, target, value := np.empty(len(cells), np.float32)),
    )
    return cells[:size].copy(), Entries(source[:size].copy(), target[:size].copy(), value[:size].copy())


@kernel
def _keep(batch: Batch, counts: Floats, cut: np.float32, cells: Ints, entries: Entries) -> int:
    (pairs, height, width), size = counts.shape, 0
    (source_ids, rows), (target_ids, columns), (source, target, value) = batch[0], batch[1], entries
    for pair in range(pairs):
        for i in range(rows[pair]):
            first = size
            for j in range(columns[pair]):  # with no branch, as the processor could not predict it
                cells[size] = j
                size += counts[pair, i, j] >= cut
            for at in range(first, size):
                j = cells[at]
                source[at], target[at], value[at] = (
                    source_ids[pair, i],
                    target_ids[pair, j],
                    counts[pair, i, j],
                )
                cells[at] = (pair * height + i) * width + j
    return size


class Counters:
    """Each part's sums run in order on a thread of their own, so the caller need not wait for them."""

    def __init__(self, model: CountModel, lines: int, job: Job) -> None:
        sources, targets = (len(side.levels[-1]) for side in model.stems)
        self._tables = [SparseCounts(sources, targets, model.settings.table_entries) for _ in model.counts]
        self._jumps_and_null = [JumpAndNullCounter(side, model.settings) for side in model.jumps_and_null]
        self._parts: list[SparseCounts | JumpAndNullCounter] = [*self._tables, *self._jumps_and_null]
        self._workers: dict[object, Worker] = {table: Worker(job, _WAITING_ENTRIES) for table in self._tables}
        self._workers |= {counter: Worker(job, _WAITING_JUMPS) for counter in self._jumps_and_null}
        self.batches = 0  # how many the group has counted
        self._line_scores = np.full(lines, np.nan, np.float16)

    def add(self, found: Expected, lines: Array) -> None:
        self._line_scores[lines] = found.pair_scores
        for table, (_, entries) in zip(self._tables, found.tables):
            self._workers[table].call(table.add, entries)
        for counter, observed in zip(self._jumps_and_null, found.observed):
            self._workers[counter].call(counter.add, observed)

    def add_terms(self, found: Expected, weight: int) -> None:
        """Add the counts of terms, which are aligned as pairs are, but say nothing of jumps or NULL."""
        for table, (_, entries) in zip(self._tables, found.tables):
            self._workers[table].call(table.add, entries._replace(value=entries.value * weight))

    def totals(
        self, processes: ProcessGroup, null_power: float
    ) -> tuple[tuple[Entries, ...], tuple[JumpAndNullTables, JumpAndNullTables]]:
        self._wait()
        source, target = (counter.tables(processes, null_power) for counter in self._jumps_and_null)
        return tuple(table.total_over(processes) for table in self._tables), (source, target)

    def line_scores(self, processes: ProcessGroup) -> Array:
        """Give each line's score in this pass, or NaN if it had none."""
        return np.asarray(np.fmax.reduce(processes.all_gather(self._line_scores)))

    def state(self) -> Tensors:
        self._wait()
        counted = joined({str(number): counter.state() for number, counter in enumerate(self._parts)})
        return counted | {"batches": np.array([self.batches]), "line_scores": self._line_scores}

    def restore(self, state: Tensors) -> None:
        self.batches, self._line_scores = state["batches"].item(), state["line_scores"].copy()
        for number, counter in enumerate(self._parts):
            counter.restore(part(state, str(number)))

    def _wait(self) -> None:
        for worker in self._workers.values():
            worker.wait()


class OwnCounts:
    """Each pair's counts from one pass, sparse and on disk."""

    def __init__(self) -> None:
        self._spool = Spool()
        self._records: dict[int, int] = {}

    def keep(self, index: int, found: Expected) -> None:
        [(cells, entries)] = found.tables
        self._records[index] = len(self._spool)
        self._spool.append(cells, entries.value)

    def matrix(self, index: int, batch: Batch, share: float) -> Floats:
        if index not in self._records:
            return NOTHING_HIDDEN
        cells, counts = self._spool[self._records[index]]
        matrix = np.zeros((*batch.source.ids.shape, batch.target.ids.shape[1]), np.float32)
        matrix.put(cells, counts * share)
        return matrix
