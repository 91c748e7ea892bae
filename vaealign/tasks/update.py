"""Adding new text to a trained model."""

from dataclasses import replace

from vaealign.corpus.checks import check_in_step, check_not_empty
from vaealign.corpus.corpus import Corpus
from vaealign.corpus.deduplicate import Deduplicated
from vaealign.corpus.languages import check_order
from vaealign.decoding.scorer.profiles import neighbours_in
from vaealign.errors import UsageError, check_type
from vaealign.formats.bitext import Pairs
from vaealign.model.origin import Origin
from vaealign.stages.counts.model import CountModel
from vaealign.stages.counts.update import blended, renumbered, updated
from vaealign.tasks.align import Aligner


def update(aligner: Aligner, text: Pairs | Corpus) -> Aligner:
    """Return a copy of `aligner` that has also learnt from this text, which becomes its training corpus.

    Only the count stage learns. Any network, encoder and tuning are kept as they are.
    """
    check_type("the first argument", aligner, Aligner, "an Aligner")
    old, job = aligner.model, aligner.job
    if not isinstance(counts := old.stages.get("counts"), CountModel) or not old.origin.lines:
        raise UsageError(
            "only a model with a trained count stage, as fast, standard and best have, can be added to"
        )
    check_not_empty(corpus := aligner.read(text), "train")
    check_order(old.languages, corpus.sides, corpus.name, "give the model's source first")
    aligner.oriented(corpus, swap=False)
    learnt = Deduplicated(corpus, job) if counts.settings.adaptive else corpus
    source, target = languages = learnt.source.joined(old.source), learnt.target.joined(old.target)
    counts, scores = updated(counts, learnt, languages, job)
    check_in_step(corpus, scores)
    neighbours = list(old.neighbours)
    for side, (table, new) in enumerate(zip(old.neighbours, neighbours_in(learnt, languages, job))):
        if table is not None:
            words = languages[side]
            table = renumbered(table, words.find(old.languages[side].words), len(words))
            neighbours[side] = blended(table, new, learnt.sides[side].counts, words.counts)
    origin = replace(Origin.of(corpus, None), glossary_entries=old.origin.glossary_entries)
    model = replace(
        old, origin=origin, source=source, target=target, neighbours=(neighbours[0], neighbours[1])
    )
    return Aligner(model.with_stages(counts=counts), job)
