"""Training a preset's stages in turn."""

from vaealign.aligner import Aligner
from vaealign.corpus.corpus import Corpus, as_corpus
from vaealign.counts.training import train_counts
from vaealign.errors import VaealignError
from vaealign.formats.bitext import Pairs
from vaealign.model import Model, Origin
from vaealign.progress import Progress, silent
from vaealign.settings import DEFAULT_PRESET, DEFAULT_SEED, choose_preset
from vaealign.threads import thread_count


def train(
    text: Pairs | Corpus,
    preset: str = DEFAULT_PRESET,
    *,
    steps: int | None = None,
    seed: int = DEFAULT_SEED,
    threads: int | None = None,
    progress: Progress = silent,
) -> Aligner:
    """Train on `Files`, on (source, target) pairs of strings or of token lists, or on a `Corpus`.

    `steps` overrides the VAE's budget. `threads` defaults to one for each core.
    """
    stages, threads = choose_preset(preset, steps), thread_count(threads)
    corpus = as_corpus(text, threads, progress)
    if not corpus.pairs:
        cause = "every pair has an empty side" if corpus.lines else "the input is empty"
        raise VaealignError(f"{corpus.name}: nothing to train on, as {cause}")
    counts, vae = train_counts(corpus, stages.counts, threads, progress), None
    if stages.vae:
        from vaealign.vae.training import train_vae

        vae = train_vae(
            corpus, counts.scorer(corpus.source, corpus.target), stages.vae, seed, threads, progress
        )
    model = Model(preset, seed, Origin.of(corpus), corpus.source, corpus.target, counts, vae)
    return Aligner(model, threads, progress)
