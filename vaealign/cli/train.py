"""`vaealign train`."""

import json
import logging
import sys
from contextlib import ExitStack, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, get_args

import click
from click.core import ParameterSource

import vaealign
from vaealign.cli import options, torchrun
from vaealign.cli.inputs import ModelOptions, TextOptions
from vaealign.cli.options import COUNT, FILE, flag, value
from vaealign.cli.progress import ProgressDisplay
from vaealign.cli.refusals import refuse, refuse_overwriting
from vaealign.errors import UsageError
from vaealign.formats.bitext import Files, OneSide
from vaealign.formats.glossary import Glossary
from vaealign.formats.output import open_output, replacing
from vaealign.formats.text import check_one_stdin
from vaealign.pictures.plot import draw, plot_format
from vaealign.presets import PRESETS, SETTINGS, SWITCHES, choose_preset
from vaealign.runtime.job import Record
from vaealign.settings import DEFAULT_PRESET, Reading, Softmax, Units, VaeSettings

logger = logging.getLogger(__name__)


# None of these has a default, as that is the preset's.
_switches = options.together(
    value(
        "--steps",
        COUNT,
        f"Training steps; standard takes {VaeSettings.min_steps} to {VaeSettings.max_steps}.",
    ),
    value("--epochs", COUNT, "Passes over the text: 10 for the paper's networks, and 5 for ibm1 and hmm."),
    value("--units", get_args(Units), "What the paper's networks align; by default words in the -nn ones."),
    flag("--share/--no-share", "One decoder for each language, as standard has.", default=None),
    value("--agreement", float, "The weight of disagreement between the directions.", metavar="WEIGHT"),
    value("--mono-source", FILE, "Source text only to reconstruct."),
    value("--mono-target", FILE, "Target text only to reconstruct."),
    flag("--denoise", "Reconstruct that text by aligning it with a noisy copy.", default=None),
    value("--softmax", get_args(Softmax), "Normalise over a sample of words, the default, or exactly."),
    options.set_option(SETTINGS, SWITCHES, "Change another setting"),
)


@options.command("Train a model on parallel text.")
@options.text_and_model
@value(
    "--preset",
    list(PRESETS),
    "fast, standard or best: each takes about four times as long as the last, and makes fewer errors. "
    "projection is fast as project trains it. "
    f"For research, the models of Ngo Ho and Yvon (2020): {', '.join(list(PRESETS)[4:])}.",
    default=DEFAULT_PRESET,
    metavar="NAME",
)
@value("--from start", options.FOLDER, "Add the text to this stored model, which needs none of its old text.")
@value("-o --output", FILE, "Also align the text, and write its links here.")
@value(
    "--dictionary", FILE, "A glossary to use as a prior: a source term, a tab and a target term on a line."
)
@value(
    "--encoder",
    str,
    "Learn from a pretrained multilingual encoder, and align with it: a folder, or a model to download "
    "from huggingface.co, such as sentence-transformers/LaBSE.",
    metavar="NAME",
)
@_switches
@value("--dev", FILE, "Report the error on this text as the network trains.", nargs=3, metavar="SRC TGT GOLD")
@value("--log", FILE, "Write the terms of the network's objective as JSON lines.")
@value("--plot", FILE, "Draw those terms, as PNG, SVG or PDF. It needs matplotlib.")
@flag("--resume", "Go on from any checkpoint that an interrupted training left in the folder.")
@flag("--force", "Replace the model in the folder even if it is tuned on gold.")
@options.seed("For the network; the count stage needs none.")
@options.machine
@options.common
def train(
    model: ModelOptions,
    text: TextOptions,
    reading: Reading,
    preset: str,
    start: str | None,
    output: str | None,
    settings: dict[str, Any],
    resume: bool,
    force: bool,
    seed: int,
    **named: Any,
) -> None:
    """Train a model on parallel text, given by -s and -t, or by -i.

    Files may be compressed, and - is standard input. A model already in the folder is replaced only once
    the new one is whole. An option that cannot apply to the preset is refused.
    """
    files, encoding = text.named(), text.encoding
    if start is not None:
        source = click.get_current_context().get_parameter_source
        given = {name: source(name) is not ParameterSource.DEFAULT for name in ("preset", "seed", *named)}
        refuse("cannot go with --from", **given, set=settings, resume=resume, encoder=model.encoder)
        if (
            source("folder") is ParameterSource.DEFAULT
            and Path(start).resolve() != Path(model.folder).resolve()
        ):
            raise UsageError(
                f"--from needs -m, the folder for the new model; -m {start} replaces the old one"
            )
        _add_to(start, model, files, reading, output, force)
        return
    choose_preset(preset, settings | named | {"encoder": model.encoder})
    dev, log, plot = map(named.pop, ("dev", "log", "plot"))
    extras = {
        name: path
        for name in ("dictionary", "mono_source", "mono_target")
        if (path := named[name]) is not None
    }
    inputs = [*files.paths, *extras.values(), *(dev or ())]
    check_one_stdin(*inputs)
    refuse_overwriting({"-o": output, "--log": log, "--plot": plot}, *inputs)
    picture_format = plot_format(plot) if plot else ""
    from vaealign.lattice.devices import choose_device
    from vaealign.model.store import check_untuned, check_writable
    from vaealign.stages.encoder.model import Encoder
    from vaealign.tasks.monitor import DevSet

    records: list[Record] = []

    def keep(record: Record) -> None:
        records.append(record)
        if lines:
            print(json.dumps(record), file=lines, flush=True)

    with torchrun.joined() as processes, ProgressDisplay() as progress, ExitStack() as later:
        torchrun.check_files(processes, *inputs)
        # A missing GPU or encoder is named before the text is read.
        place = choose_device(model.device, has_network=model.encoder is not None)
        encoder = None if model.encoder is None else Encoder.named(model.encoder, place)
        if processes.is_main:
            check_writable(model.folder)
            if not force:
                check_untuned(model.folder)
        dev_set = dev and DevSet(Files(dev[0], dev[1], None, encoding), dev[2])
        # Every output is opened before training, so that a wrong path costs nothing.
        links = later.enter_context(open_output(output)) if output and processes.is_main else None
        with replacing(plot) if plot and processes.is_main else nullcontext() as picture:
            with open_output(log) if log and processes.is_main else nullcontext() as lines:
                read = partial(vaealign.Corpus, reading=reading, threads=model.threads, progress=progress)
                for name, path in extras.items():
                    kind, subwords = (Glossary, None) if name == "dictionary" else (OneSide, reading.subwords)
                    named[name] = read(kind(None, None, path, encoding), subwords=subwords)
                named |= {"dev": dev_set, "log": keep if log or plot else None, "encoder": encoder}
                named |= {"checkpoint": model.folder, "resume": resume, "seed": seed, "device": model.device}
                named |= {"threads": model.threads, "progress": progress, "processes": processes}
                aligner = vaealign.train(corpus := read(files), preset, **settings, **named)
                aligner.save(model.folder, force=force)
                logger.info("saved the %s model in %s", preset, model.folder)
            if picture:
                draw(records, picture, picture_format)
        if output:
            (links or sys.stdout).writelines(aligner.lines(corpus))  # only the main process gets any


def _add_to(
    start: str, model: ModelOptions, files: Files, reading: Reading, output: str | None, force: bool
) -> None:
    from vaealign.model.store import check_untuned, check_writable, identity, save

    refuse_overwriting({"-o": output}, *files.paths)
    refuse("cannot apply under torchrun", **{"from": torchrun.launched()})
    check_writable(model.folder)
    # If the folder is the old model's, it must still hold that one when the new one takes its place.
    replaced = identity(start) if identity(start) == identity(model.folder) else None
    with ProgressDisplay() as progress, open_output(output) as links:
        old = vaealign.load(start, threads=model.threads, device=model.device, progress=progress)
        if not (force or replaced):
            check_untuned(model.folder)
        aligner = vaealign.update(old, corpus := old.read(files, reading))
        save(aligner.model, model.folder, force, replaced)
        logger.info("saved the %s model in %s", aligner.model.preset, model.folder)
        if output:
            links.writelines(aligner.lines(corpus))
