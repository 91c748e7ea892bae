"""Training a preset's stages in turn."""

import logging
import os
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from vaealign.corpus.checks import check_in_step, check_not_empty, check_pieces, check_shared
from vaealign.corpus.corpus import Corpus, as_corpus
from vaealign.corpus.deduplicate import Deduplicated
from vaealign.corpus.languages import check_order
from vaealign.decoding.scorer.profiles import neighbours_in
from vaealign.decoding.scorer.scorer import general_scorer
from vaealign.errors import UsageError, VaealignError, check_type
from vaealign.formats.bitext import OneSide, Pairs, Sentence
from vaealign.formats.glossary import Glossary
from vaealign.formats.text import PathLike
from vaealign.lattice.devices import choose_device
from vaealign.model.model import Model
from vaealign.model.origin import Origin
from vaealign.model.store import check_same_text
from vaealign.presets import choose_preset
from vaealign.runtime.job import Job, Progress, Record, silent
from vaealign.runtime.processes import SINGLE_PROCESS, ProcessGroup
from vaealign.settings import DEFAULT_PRESET, DEFAULT_SEED, Reading, check_seed
from vaealign.stages.checkpoint import Checkpoint
from vaealign.stages.encoder.model import Encoder
from vaealign.stages.protocol import Stage, Stages, Training, train_stage
from vaealign.tasks.align import Aligner
from vaealign.tasks.labelled import GoldSource
from vaealign.tasks.monitor import DevSet, Monitor

logger = logging.getLogger(__name__)

Monolingual = PathLike | Iterable[Sentence] | Corpus


def train(
    text: Pairs | Corpus,
    preset: str = DEFAULT_PRESET,
    *,
    dictionary: PathLike | Pairs | Corpus | None = None,
    encoder: PathLike | Encoder | None = None,
    mono_source: Monolingual | None = None,
    mono_target: Monolingual | None = None,
    dev: tuple[Pairs | Corpus, GoldSource] | DevSet | None = None,
    log: Callable[[Record], None] | None = None,
    checkpoint: PathLike | None = None,
    resume: bool = False,
    seed: int = DEFAULT_SEED,
    threads: int | None = None,
    device: str = "auto",
    progress: Progress = silent,
    processes: ProcessGroup = SINGLE_PROCESS,
    **settings: Any,
) -> Aligner:
    """Train on `Files`, on (source, target) pairs of strings or of token lists, or on a `Corpus`.

    `settings` change the preset's, such as `steps=1000` or `share=True`. `dictionary` is a glossary's path
    or its pairs, and monolingual text is a path or sentences. `log` is called with each record of the
    training log, and `dev`, a text and its gold, adds the error rate to some of them. `encoder` is a
    pretrained one's name or folder. `checkpoint` is a folder in which to keep the unfinished work, and
    `resume` goes on from it. `threads` defaults to one for each core.
    """
    monolingual_texts = {"mono_source": mono_source, "mono_target": mono_target}
    inputs = monolingual_texts | {"dictionary": dictionary, "encoder": encoder, "dev": dev, "log": log}
    plan, job = choose_preset(preset, settings | inputs), Job.of(threads, progress, processes)
    check_seed(seed)
    check_type("device", device, str, "a name")
    check_type("checkpoint", checkpoint, str | os.PathLike | None, "a folder's path")
    check_type("encoder", encoder, str | os.PathLike | Encoder | None, "a name or a folder's path")
    check_type("log", log, Callable | None, "a function")
    if not (dev is None or isinstance(dev, DevSet) or (isinstance(dev, tuple | list) and len(dev) == 2)):
        raise UsageError("dev must be a text and its gold")
    if resume and checkpoint is None:
        raise UsageError("resume needs the folder of the checkpoint")
    if encoder is not None and not isinstance(encoder, Encoder):
        encoder = Encoder.named(encoder, choose_device(device, has_network=True))
    choose_device(device, has_network=False)  # so that a wrong one is named before the text is read
    dev_set = dev if dev is None or isinstance(dev, DevSet) else DevSet(*dev)
    if isinstance(dictionary, str | os.PathLike):
        dictionary = Glossary(bitext=dictionary)
    reading = Reading(cut=text.reading.cut if isinstance(text, Corpus) else True)
    glossary = None if dictionary is None else as_corpus(dictionary, reading, Job(job.threads))
    corpus = as_corpus(text, reading, job)
    warned = _check_texts(corpus, glossary, dev_set, job)
    monolingual = [
        None if extra is None else _monolingual(extra, side, corpus, job)
        for side, extra in enumerate(monolingual_texts.values())
    ]
    learnt = Deduplicated(corpus, job) if plan.counts and plan.counts.adaptive else corpus
    languages = learnt.sides
    if glossary:
        languages = learnt.source.joined(glossary.source), learnt.target.joined(glossary.target)
    origin, neighbours = Origin.of(corpus, glossary), neighbours_in(learnt, languages, job)
    untrained = Model(preset, seed, origin, *languages, {}, plan.decoder, general_scorer(), neighbours)

    identity = {
        "text": [each and each.fingerprint for each in (corpus, glossary, *monolingual)],
        "preset": preset,
        "settings": asdict(plan),
        "seed": seed,
        "encoder": encoder and asdict(encoder.settings),
    }
    saver = Checkpoint(checkpoint, identity, processes)
    if resume and checkpoint is not None and not saver.resume():
        check_same_text(checkpoint, untrained.origin)
        logger.info("there is no checkpoint in %s, so training starts from the beginning", checkpoint)

    def watch(stages: Stages, place: str) -> Monitor | None:
        unfinished = replace(untrained, stages=stages, device=place)
        monitor = Monitor(Aligner(unfinished, Job(job.threads)), dev_set, log)
        monitor.follow(saver)
        return monitor if processes.is_main and (dev_set or log or not plan.counts) else None

    # A pair's score tells only if the pair's own counts are hidden from it.
    check = partial(check_in_step, corpus) if plan.counts and plan.counts.leave_out else None
    if check is None:
        check_in_step(corpus, None)
    guide = None
    if encoder:
        from vaealign.stages.encoder.sample import EncodedSample

        guide = EncodedSample(encoder, learnt, job)
    texts = learnt, languages, glossary, monolingual
    training = Training(*texts, guide, seed, device, job, saver, check, watch)
    stages: dict[str, Stage] = {}
    for name, stage_settings in plan.steps(learnt.tokens):
        stages[name] = train_stage(name, stage_settings, training, stages)
    model = untrained.with_stages(**stages, encoder=encoder)
    aligner = Aligner(model.on(choose_device(device, model.uses_torch)), job)
    aligner.warned, aligner.checkpoint = warned, checkpoint
    return aligner


def _check_texts(corpus: Corpus, glossary: Corpus | None, dev_set: DevSet | None, job: Job) -> set[str]:
    """Refuse texts that are empty or the wrong way round, and return the kinds of warning that were given."""
    check_not_empty(corpus, "train")
    check_shared(corpus, job.processes)
    check_pieces(corpus, warned := set[str]())
    if glossary:
        check_not_empty(glossary, "train")
        check_order(corpus.sides, glossary.sides, glossary.name, "give the glossary's source term first")
    if dev_set:
        check_order(corpus.sides, dev_set.text.sides, dev_set.name, "give the dev set's source first")
    return warned


def _monolingual(text: Any, side: int, corpus: Corpus, job: Job) -> Corpus:
    """Read monolingual text as the source of a corpus. `side` is its language's place in `corpus`."""
    if isinstance(text, str | os.PathLike):
        text = OneSide(bitext=text)
    elif not isinstance(text, Corpus):
        check_type("monolingual text", text, Iterable, "a path or sentences")
        text = ((sentence, sentence) for sentence in text)
    read = as_corpus(text, Reading(cut=corpus.reading.cut), job)
    if not read.pairs:
        raise VaealignError(f"{read.name}: the monolingual text has no words")
    languages = (corpus.target, corpus.source) if side else (corpus.source, corpus.target)
    check_order(languages, (read.source,), read.name, "exchange --mono-source and --mono-target")
    return read
