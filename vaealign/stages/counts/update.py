"""Adding a text's counts to those of a trained model, without the text that it was trained on."""

from dataclasses import replace

import numpy as np

from vaealign.arrays import Array, Floats, Ints
from vaealign.corpus.batches import Batch
from vaealign.corpus.deduplicate import Deduplicated
from vaealign.corpus.numbered import NumberedText
from vaealign.runtime.job import Job
from vaealign.stages.counts.expectation import Counters, Expected, OwnCounts, Pass, expect
from vaealign.stages.counts.jumps_and_null import JumpAndNullTables
from vaealign.stages.counts.model import CountModel, CountScorer, Words
from vaealign.stages.counts.sparse import Entries, merged, pruned
from vaealign.stages.counts.stems import Stems
from vaealign.stages.protocol import Languages

_PASSES = ("IBM-1", "HMM")  # the HMM alone would link new words in order, and then keep to that


def updated(old: CountModel, text: NumberedText, languages: Languages, job: Job) -> tuple[CountModel, Array]:
    """Run EM on the text with the old counts as a fixed prior. Return their sum, and each line's score.

    `languages` have the text's words, with their ids, and then the model's others.
    """
    settings, known = old.settings, [stems.levels[-1] for stems in old.stems]
    ids = [words.find(side.words) for words, side in zip(languages, known)]
    priors = [Entries(ids[0].take(each.source), ids[1].take(each.target), each.value) for each in old.counts]
    tables = list(map(_renumbered, old.jumps_and_null, ids, map(len, languages)))
    stems = Stems(languages[0], settings.prefixes), Stems(languages[1], settings.prefixes)
    model = CountModel(settings, stems, tuple(priors), (tables[0], tables[1]))
    words, own = Words.of(stems, *text.sides), OwnCounts()
    for number, kind in enumerate(_PASSES, 1):
        hmm = kind == "HMM" and bool(settings.hmm_cuts)
        cut = (settings.hmm_cuts if hmm else settings.ibm1_cuts)[-1]
        this = Pass(f"counts {number}/{len(_PASSES)}", hmm, cut, range(len(text.batch_sizes)))
        counters, own = _count(CountScorer(model, model.build_levels(job), words), text, this, own, job)
        counts, learnt = counters.totals(job.processes, settings.null_power)
        summed = (
            merged([prior, new], len(languages[0]), len(languages[1])) for prior, new in zip(priors, counts)
        )
        source, target = map(
            _blended,
            tables,
            learnt,
            (side.counts for side in text.sides),
            (side.counts for side in languages),
        )
        counts = tuple(pruned(each, settings.table_entries) for each in summed)
        model = replace(
            model, counts=counts, jumps_and_null=(source, target) if kind == "HMM" else model.jumps_and_null
        )
    return model, counters.line_scores(job.processes)


def _count(
    scorer: CountScorer, text: NumberedText, this: Pass, own: OwnCounts, job: Job
) -> tuple[Counters, OwnCounts]:
    settings, counters, fresh = scorer.model.settings, Counters(scorer.model, text.lines, job), OwnCounts()

    def expected(batch: Batch, index: int = -1) -> Expected:
        scores = scorer.score(batch, own.matrix(index, batch, settings.leave_out), this.hmm)
        return expect(scores, this, batch, settings.independent)

    def expect_text(index: int) -> tuple[Expected, Array]:
        lines, batch = text.numbered_batch(index)
        return expected(batch, index), lines

    for found in job.map(expected, text.terms() if isinstance(text, Deduplicated) else []):
        counters.add_terms(found, 1)
    done = np.cumsum(text.batch_sizes).tolist()
    for index, (found, lines) in enumerate(job.map(expect_text, this.batches)):
        counters.add(found, lines)
        if settings.leave_out:
            fresh.keep(index, found)
        job.progress(this.name, done[index], done[-1])
    return counters, fresh


def renumbered(rows: Array, ids: Ints, words: int) -> Array:
    """Move each word's row to its new id. A new word gets the last row, which is for unknown ones."""
    moved = np.repeat(rows[-1:], words + 1, 0)
    moved[ids] = rows[:-1]
    return moved


def _renumbered(tables: JumpAndNullTables, ids: Ints, words: int) -> JumpAndNullTables:
    return tables._replace(
        null=renumbered(tables.null, ids, words), jump_rows=renumbered(tables.jump_rows, ids, words)
    )


def blended(old: Floats, new: Floats, new_uses: Array, all_uses: Array) -> Floats:
    """Mix the rows of two tables by the new text's share of their uses. Later rows stay as they are."""
    share = np.zeros(len(old), np.float32)
    share[: len(new_uses)] = new_uses / np.maximum(all_uses[: len(new_uses)], 1)
    return np.asarray(old + (share * (new - old).T).T)


def _blended(
    old: JumpAndNullTables, new: JumpAndNullTables, new_uses: Array, all_uses: Array
) -> JumpAndNullTables:
    by_row = [np.bincount(old.jump_rows[: len(uses)], uses, len(old.jumps)) for uses in (new_uses, all_uses)]
    neighbours = [blended(*tables, *by_row) for tables in zip(old.neighbours, new.neighbours)]
    return old._replace(
        null=blended(old.null, new.null, new_uses, all_uses),
        jumps=blended(old.jumps, new.jumps, *by_row),
        neighbours=np.array(neighbours, np.float32).reshape(old.neighbours.shape),
    )
