"""A preset names the stages to train and their settings. This also checks what users change in one."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from vaealign import settings
from vaealign.errors import UsageError
from vaealign.settings import CountSettings, Distillation, Standalone, TuneSettings, VaeSettings, Variational

STAGES = ("counts", "vae", "encoder")  # the folders of `stages`, in the order that they score a batch


_Refusals = Iterator[tuple[Iterable[str], str]]


@dataclass(frozen=True)
class Preset:
    counts: CountSettings | None = None
    vae: VaeSettings | None = None
    decoder: str = "posterior"

    def steps(self, tokens: int) -> list[tuple[str, Any]]:
        """List the stages to train on a text, with their settings. A stage that comes again is replaced."""
        taught = self.vae and self.vae.distillation
        if taught and tokens < taught.least_tokens:
            return [("counts", self.counts)]
        steps = [
            ("counts", self.counts),
            ("vae", self.vae),
            ("counts", taught and taught.recount and self.counts),
        ]
        return [step for step in steps if step[1]]


_ITERATIONS, _CLASSIC_CUT = 5, 1e-4  # GIZA++ also iterates each model five times
_CLASSIC = CountSettings(
    independent=True,
    adaptive=False,
    copies=False,
    ibm1_cuts=(_CLASSIC_CUT,) * _ITERATIONS,
    hmm_cuts=(),
    sample_cells=2**62,
    prefixes=(),
    backoff=0.01,
    discount=0,
    leave_out=0,
    spelling=0,
    tension=0,
    null_probability=0.2,
    jump_words=0,
    neighbour_power=0,
    null_power=1,
    table_entries=100_000_000,
)
# docs/vae-paper.md says where these differ from the paper's.
_PAPER = VaeSettings(
    distillation=None,
    standalone=Standalone(),
    variational=Variational(share=False, reconstruction_weight=10, alignment_weight=50, kl_weight=0.5),
    max_jump=150,
    epochs=10,
    pieces=32_000,
    embedding=128,
    layers=2,
    hidden=64,
    latent=64,
    rivals=4096,
    rival_pairs=10,
    dropout=0,
    learning_rate=0.003,
    table_rate=5,
    batch_pairs=100,
    batch_tokens=10_000,
    max_length=49,
)
_NEURAL = replace(_PAPER, variational=None, standalone=Standalone("word"), layers=0)
_WIDER = VaeSettings(pieces=4000, embedding=128, hidden=64, latent=96, learning_rate=0.006)
_BEST = replace(
    _WIDER, distillation=Distillation(0.65, ngrams=4000), passes=3, min_steps=1800, max_steps=18_000
)
# A span needs its content words, wherever they have moved, more than the function words around them.
_PROJECTION = CountSettings(ibm1_cuts=(0.01, 0.01, 0.01, 0.02, 0.04), tempering=0.1, leave_out=0.6, backoff=8)

PRESETS = {
    "fast": Preset(CountSettings(), decoder="scorer"),
    "standard": Preset(CountSettings(), VaeSettings(), "scorer"),
    "best": Preset(CountSettings(), _BEST, "scorer"),
    "projection": Preset(_PROJECTION),
    "ibm1": Preset(_CLASSIC),
    "hmm": Preset(replace(_CLASSIC, hmm_cuts=_CLASSIC.ibm1_cuts)),
    "ibm1-nn": Preset(vae=replace(_NEURAL, max_jump=None)),
    "hmm-nn": Preset(vae=_NEURAL),
    "ibm1-vae": Preset(vae=replace(_PAPER, max_jump=None)),
    "hmm-vae": Preset(vae=_PAPER),
}

SWITCHES = ("units", "share", "agreement", "denoise", "softmax", "epochs", "steps")  # each has its own option
# These too suit some presets only.
_INPUTS = ("dictionary", "encoder", "mono_source", "mono_target", "dev", "log", "plot")
_COUNT_OPTIONS = {"table_entries", "dictionary", "encoder"}
_EVERY_PART = settings.flattened(asdict(VaeSettings(standalone=Standalone())))
# The type of each of the other settings that users can change.
SETTINGS = {name: type(value) for name, value in _EVERY_PART.items() if name not in SWITCHES}
SETTINGS |= {"tension": float, "table_entries": int}

# The ways to tune with no gold.
RECIPES = {"anchored": TuneSettings(), "slides": TuneSettings(start="slides", pull=0, scaled=False)}
TUNE_SETTINGS = {name: type(value) for name, value in asdict(TuneSettings()).items() if name != "noise"}


def choose_recipe(name: str, options: Mapping[str, Any]) -> TuneSettings:
    """Return a recipe with these settings applied. A value of None changes nothing."""
    settings.check_choice("--recipe", name, tuple(RECIPES))
    for key in options.keys() - {"noise", *TUNE_SETTINGS}:
        raise UsageError(f"there is no setting {key!r}; there are noise, {', '.join(TUNE_SETTINGS)}")
    given = {key: value for key, value in options.items() if value is not None}
    if given.get("sampler") == "exact" and "samples" in given:
        raise UsageError("--set samples cannot apply to the exact sampler")
    recipe: TuneSettings = settings.changed(RECIPES[name], given)
    return recipe


def choose_preset(name: str, options: Mapping[str, Any]) -> Preset:
    """Return a preset with these switches and settings applied, and refuse any that cannot apply.

    A value of None changes nothing.
    """
    settings.check_choice("--preset", name, tuple(PRESETS))
    for key in options.keys() - {*SWITCHES, *SETTINGS, *_INPUTS}:
        raise UsageError(f"there is no setting {key!r}; there are {', '.join((*SWITCHES, *SETTINGS))}")
    given = {key: value for key, value in options.items() if value is not None}
    counts, vae = PRESETS[name].counts, PRESETS[name].vae
    for keys, reason in _unused(counts, vae, given):
        for key in filter(given.__contains__, keys):
            option = f"--set {key}" if key in SETTINGS else f"--{key.replace('_', '-')}"
            raise UsageError(f"{option} cannot apply to the {name} preset: {reason}")
    # A preset's own epochs, share and pieces adapt to the text, but any that are asked for are exact.
    exact = {"epochs": {"min_steps": 1}, "pieces": {"common_uses": 0}}
    exact["neural_share"] = {"large_share": given.get("neural_share", 0)}
    if given.keys() - _COUNT_OPTIONS:  # the network is asked for
        given = {"least_tokens": 0} | given
    given = settings.flattened({key: exact[key] for key in exact if key in given}) | given
    if counts and counts.independent and (epochs := settings.changed(VaeSettings(), given).epochs):
        cuts = (_CLASSIC_CUT,) * epochs
        given |= {"ibm1_cuts": cuts, "hmm_cuts": counts.hmm_cuts and cuts}
    counts, vae = counts and settings.changed(counts, given), vae and settings.changed(vae, given)
    return Preset(counts, vae, PRESETS[name].decoder)


def _unused(counts: CountSettings | None, vae: VaeSettings | None, given: dict[str, Any]) -> _Refusals:
    """Yield the options that would do nothing, and why. Most belong to a part that the preset lacks."""
    if not counts or counts.independent:
        yield ["encoder"], "an encoder teaches fast, standard and best"
    if not counts:
        yield ["table_entries", "dictionary", *asdict(Distillation())], "it has no count stage"
    if counts and not vae:
        yield (
            given.keys() - _COUNT_OPTIONS - {"tension", "null_probability", "max_jump", "epochs"},
            "it trains no network",
        )
        if not counts.independent:
            yield given.keys() - _COUNT_OPTIONS, "the rest of its count stage is fixed"
        if not counts.hmm_cuts:
            yield ["max_jump"], "IBM-1 has no jumps"
        if not counts.hmm_cuts and not given.get("tension"):
            yield ["null_probability"], "without tension, NULL is as likely as any word"
    if vae:
        yield from _unused_by_network(vae, given)


def _unused_by_network(vae: VaeSettings, given: dict[str, Any]) -> _Refusals:
    monolingual = "mono_source", "mono_target"
    yield ["tension"], "it is for ibm1 and hmm"
    if not vae.variational:
        keys = [*asdict(Variational()), *monolingual, "denoise"]
        yield keys, "it has no latent variable and reconstructs nothing; use ibm1-vae or hmm-vae"
    if not vae.standalone:
        yield asdict(Standalone()), "it learns from the count stage; use one of the paper's networks"
    if not vae.max_jump:
        yield ["max_jump", "null_probability", "ibm1_share"], "in IBM-1, every word and NULL is as likely"
    if given.get("units", vae.units) != "bpe":
        yield ["common_uses"], "it limits the pieces of --units bpe"
    if not given.get("denoise"):
        yield ["word_drop", "shuffle"], "it sets the noise of --denoise, which is not given"
    elif not given.keys() & monolingual:
        yield ["denoise"], "it needs text from --mono-source or --mono-target"
    if given.get("softmax") == "full":
        yield ["rivals", "rival_pairs"], "--softmax full takes no sample"
    if "steps" in given:
        yield ["epochs", "passes", "min_steps", "max_steps"], "--steps already sets the length of training"
    if vae.epochs or "epochs" in given:
        yield ["passes", "max_steps"], "epochs set the length of training; use --steps"
