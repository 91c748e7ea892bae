"""`vaealign tune`."""

import json
import logging
from dataclasses import replace
from typing import TYPE_CHECKING, Any, get_args

import click

import vaealign
from vaealign.cli import options
from vaealign.cli.inputs import GoldOptions, ModelOptions, TextOptions
from vaealign.cli.progress import ProgressDisplay
from vaealign.cli.refusals import refuse
from vaealign.errors import UsageError
from vaealign.formats.text import check_one_stdin
from vaealign.presets import RECIPES, TUNE_SETTINGS, choose_recipe
from vaealign.settings import DEFAULT_RECIPE, Decoding, Noise, Reading

if TYPE_CHECKING:
    from vaealign.decoding.scorer.estimate import Estimate

log = logging.getLogger(__name__)


@options.command("Fit the log-linear decoder to a text, or to gold links.")
@options.text_and_model
@options.gold()
@options.swap("The gold, or with no gold the text, has the model's target first.")
@options.flag("--json as_json", "With --gold, print the estimate as JSON, in fractions.")
@options.value("--noise", get_args(Noise), "With no gold, how each pair is corrupted; by default, shuffle.")
@options.value(
    "--recipe",
    list(RECIPES),
    f"With no gold: stay near weights that suit most languages ({DEFAULT_RECIPE}, the default), or for "
    "research, train as Liu and Sun (2015) do.",
)
@options.set_option(TUNE_SETTINGS, ("noise",), "With no gold, change a setting")
@options.flag("--force", "Let a tuning with no gold replace one on gold.")
@options.seed("For the sample, the noise and the folds.")
@options.machine
@options.common
def tune(
    model: ModelOptions,
    text: TextOptions,
    reading: Reading,
    gold: GoldOptions,
    as_json: bool,
    noise: str | None,
    recipe: str | None,
    settings: dict[str, Any],
    force: bool,
    **shared: Any,
) -> None:
    """Tune the model's log-linear decoder, and store it in the model.

    With --gold and its text, learn the gold's style from 50 pairs or more, and print the error rate that
    cross-validation expects. If that is clearly lower than before, the decoder becomes the default of align.
    If not, the model stays as it was.

    With no gold, learn to tell the pairs of a text, by default the training corpus, from corrupted pairs.
    That decoder is used by align --decoder loglinear.
    """
    if gold.path is None:
        refuse("needs --gold", json=as_json)
        choose_recipe(recipe := recipe or DEFAULT_RECIPE, settings := settings | {"noise": noise})
    else:
        refuse("cannot go with --gold", noise=noise, recipe=recipe, set=settings, force=force)
        refuse("cannot go with --gold", skip_long=reading.skip_long, skip_bad_lines=text.skip_bad_lines)
        if text.files is None:
            raise UsageError("--gold needs its text: give -s and -t, or -i")
        check_one_stdin(gold.path, *text.files.paths)
        reading = replace(reading, subwords=reading.subwords or "none")  # gold is for the tokens as given
    from vaealign.model.store import check_writable, identity, save
    from vaealign.tasks.tune import check_replaceable

    with ProgressDisplay() as progress:
        before, aligner = identity(model.folder), model.load(progress, Decoding())
        check_writable(model.folder)
        check_replaceable(aligner, force or gold.path is not None)
        corpus = text.read(aligner, reading, shared["swap"], "tuning on")
        if gold.path is None:
            tuned = vaealign.tune(aligner, corpus, str(recipe), force=force, **shared, **settings)
            save(tuned.model, model.folder, force, before)
            log.info("saved the tuned decoder in %s; align --decoder loglinear uses it", model.folder)
            return
        tuned, estimate = vaealign.tune_on_gold(aligner, corpus, gold.path, one_based=gold.base, **shared)
        if estimate.kept:
            save(tuned.model, model.folder, replaced=before)
    _report(estimate, model.folder, as_json)


def _report(estimate: Estimate, model: str, as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(estimate._asdict() | {"kept": estimate.kept}))
    else:
        click.echo(
            f"gold pairs                 {estimate.pairs:8d}\n"
            f"AER, untuned               {estimate.untuned_aer:8.2%}\n"
            f"AER, tuned, cross-validated{estimate.tuned_aer:8.2%}\n"
            f"standard error of the gain {estimate.standard_error:8.2%}"
        )
    if estimate.kept:
        log.info("saved the tuned decoder in %s; it is now the default of align", model)
    else:
        log.warning("cross-validation shows no clear gain, so the model in %s stays as it was", model)
