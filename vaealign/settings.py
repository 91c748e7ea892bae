"""Every setting, with its one default and its range. docs/settings.md explains those that users change."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta

from vaealign.errors import UsageError, check_type

DEFAULT_MODEL = "vaealign.model"
DEFAULT_PRESET = "standard"
PROJECTION_PRESET = "projection"
DEFAULT_RECIPE = "anchored"
DEFAULT_SEED = 0
DEFAULT_THRESHOLD = 0.5
DEFAULT_HEURISTIC = "grow-diag-final-and"

# A pair's lattice takes memory in proportion to the product of its lengths.
MAX_TOKENS = 4_000
MAX_LINE_CHARACTERS = 1_000_000
LONGEST_PHRASE = 12

CPU = "cpu"
DEVICES = ("auto", CPU, "cuda")
DECODERS = ("scorer", "posterior", "viterbi", "loglinear")
UNDIRECTED = ("scorer", "loglinear")
DIRECTIONS = ("both", "forward", "reverse")
FORMATS = ("pharaoh", "giza", "naacl", "jsonl", "spans")
MOSES_TABLES = ("f2e", "e2f")
ORDERS = ("moses", "atools")
_GROWING = ("grow", "grow-diag", "grow-diag-final", "grow-diag-final-and")
HEURISTICS = ("intersection", "intersect", "union", *_GROWING, "forward", "reverse", "srctotgt", "tgttosrc")

Subwords = Literal["pieces", "words", "none"]
Units = Literal["word", "bpe"]
Softmax = Literal["sampled", "full"]
Noise = Literal["shuffle", "delete", "insert", "replace"]
Count = Annotated[int, Meta(ge=1, le=10**12)]
Width = Annotated[int, Meta(ge=1, le=4096)]
Length = Annotated[int, Meta(ge=1, le=MAX_TOKENS)]
Weight = Annotated[float, Meta(ge=0, le=10**9)]
Rate = Annotated[float, Meta(gt=0, le=10**6)]
Fraction = Annotated[float, Meta(ge=0, le=1)]
ProperFraction = Annotated[float, Meta(ge=0, le=0.99)]
Probability = Annotated[float, Meta(ge=0.001, le=0.999)]


def check_choice(option: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise UsageError(f"{option} must be one of {', '.join(choices)}, not {value!r}")


def check_seed(seed: int) -> None:
    if not isinstance(seed, Integral) or not 0 <= seed < 2**63:
        raise UsageError(f"seed must be a whole number from 0 to 2**63 - 1, not {seed!r}")


def validated[Settings](kind: type[Settings], values: Mapping[str, Any]) -> Settings:
    """Build settings from plain values, and refuse any of the wrong type or out of range."""
    try:
        return msgspec.convert(msgspec.to_builtins(values, enc_hook=_plain), kind)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at `$")
        name = path.rstrip("`").rpartition(".")[2]
        if "enum" in problem and (choices := get_args(kind.__annotations__.get(name))):
            problem += f"; it must be one of {', '.join(choices)}"
        raise UsageError(f"the setting {name} is wrong: {problem}") from None


def _plain(value: Any) -> Any:
    """Turn one of numpy's numbers into Python's, and anything else into what no setting accepts."""
    return value.item() if isinstance(value, Real) and hasattr(value, "item") else [repr(value)]


def flattened(values: Mapping[str, Any]) -> dict[str, Any]:
    """Put the settings of each part beside the others, as users name them."""
    parts = (value if isinstance(value, dict) else {name: value} for name, value in values.items())
    return {name: value for part in parts for name, value in part.items()}


def changed(settings: Any, changes: Mapping[str, Any]) -> Any:
    """Return a copy of the settings, in which they and their parts have these values."""

    def apply(values: dict[str, Any]) -> dict[str, Any]:
        return {k: apply(v) if isinstance(v, dict) else changes.get(k, v) for k, v in values.items()}

    return validated(type(settings), apply(asdict(settings)))


@dataclass(frozen=True)
class Reading:
    """How a text is read. docs/api.md explains each option, under `Corpus`."""

    skip_long: bool = False
    subwords: str | None = None
    keep_text: bool = False
    skip_checks: bool = False
    # Models up to format 4 took tokens as their words, and folded them in another way.
    cut: bool = True
    keep_marks: bool = False


@dataclass(frozen=True)
class CountSettings:
    """The count stage; docs/method.md gives the formulas."""

    independent: bool = False  # each direction counts its own posteriors, and not their product
    adaptive: bool = True  # repeats count once, and the corpus sets the tension and scales the smoothing
    copies: bool = True  # exact copies are favoured, and repeated words are kept in order
    # One pass for each; a link's count is dropped if it is smaller.
    ibm1_cuts: tuple[float, ...] = (0.02, 0.04)
    hmm_cuts: tuple[float, ...] = (0.01, 0.01)
    sample_cells: int = 100_000_000  # all passes but the last see about this many word pairs at most
    table_entries: Annotated[int, Meta(ge=1000, le=10**9)] = 4_000_000  # a table is pruned to this size
    prefixes: tuple[int, ...] = (2, 4)  # back-off levels, coarsest first; whole words follow
    backoff: Weight = 16.0  # pseudo-counts given to the coarser level
    discount: Weight = 1.0  # a count n is worth n * n / (n + discount)
    leave_out: Fraction = 0.85  # of a pair's own counts, hidden from it in training
    spelling: Weight = 200.0  # ratio added for words spelt alike
    tension: Annotated[float, Meta(ge=0, le=40)] = 4.0  # IBM-1's pull to the diagonal
    # The likeliest tension would starve the links far from the diagonal, so it is scaled by this.
    tempering: Fraction = 0.25
    null_probability: Probability = 0.1
    null_power: Weight = 2.0  # EM's NULL ratios lie too close to 1, so the last ones are raised to this
    max_jump: Length = 8
    jump_words: int = 4000  # this many of the commonest words have their own jump table
    neighbour_power: Weight = 0.7  # the weight of the words on either side in a word's jumps


@dataclass(frozen=True)
class Variational:
    """The network samples its latents, and reconstructs its own sentence from them."""

    share: bool = True  # one decoder for each language
    reconstruction_weight: Weight = 0.2
    alignment_weight: Rate = 1.0
    kl_weight: Weight = 0.002


@dataclass(frozen=True)
class Distillation:
    """The network learns from the count stage, and its scores are mixed with that stage's."""

    neural_share: Fraction = 0.5  # of the log emission once trained
    large_share: Fraction = 0.8  # when aligning, it nears this as the corpus grows
    half_trust_tokens: Annotated[int, Meta(ge=0)] = 40_000  # a corpus of this size halves that weight
    least_tokens: Annotated[int, Meta(ge=0)] = 100_000  # a smaller corpus gains nothing, and gets no network
    ngrams: Annotated[int, Meta(ge=0, le=10**6)] = 2000  # vectors for character n-grams, beside the pieces'
    recount: bool = False  # afterwards, the count stage runs again with the network's help


@dataclass(frozen=True)
class Standalone:
    """The network is the paper's, which aligns by itself."""

    units: Units = "bpe"
    common_uses: Annotated[int, Meta(ge=0)] = 10  # BPE has no more pieces than words that are this common
    agreement: Weight = 0.0
    null_probability: Probability = 0.2
    ibm1_share: ProperFraction = 0.25  # of the steps, before the HMM takes over
    denoise: bool = False
    word_drop: ProperFraction = 0.1
    shuffle: Length = 4


@dataclass(frozen=True)
class VaeSettings:
    """The neural stage, with `standard`'s values. It has either `distillation` or `standalone`."""

    distillation: Distillation | None = Distillation()
    standalone: Standalone | None = None
    variational: Variational | None = Variational()
    max_jump: Length | None = 8  # None makes it IBM-1

    pieces: Annotated[int, Meta(ge=1, le=10**6)] = 2000
    embedding: Width = 64
    layers: Annotated[int, Meta(ge=0, le=16)] = 1
    hidden: Width = 32  # in each direction of the LSTM
    latent: Width = 48
    softmax: Softmax = "sampled"
    rivals: Count = 256  # negatives in the stored sample that normalises the softmax
    rival_pairs: Count = 8  # in training, the negatives are the words of this many pairs
    dropout: ProperFraction = 0.1
    learning_rate: Annotated[float, Meta(gt=0, le=1)] = 0.01
    table_rate: Rate = 1.0  # times that rate, for embeddings and decoders
    cycle: bool = True  # the rate rises, and then falls to zero; otherwise it is constant
    batch_pairs: Annotated[int, Meta(ge=1, le=10**4)] = 64
    batch_tokens: Count = 2048  # on a side; a batch of long pairs has fewer of them
    max_length: Length = 60  # longer pairs are aligned but not trained on
    epochs: Count | None = None
    steps: Count | None = None  # with neither: `passes`, within min_steps and max_steps
    passes: Count = 1
    min_steps: Count = 600
    max_steps: Count = 4000

    @property
    def units(self) -> str:
        return self.standalone.units if self.standalone else "bag"

    @cached_property
    def group_pairs(self) -> int:
        """`rival_pairs`, raised until a batch is whole groups."""
        sizes = range(self.rival_pairs, self.batch_pairs)
        return next((size for size in sizes if self.batch_pairs % size == 0), self.batch_pairs)


@dataclass(frozen=True)
class EncoderSettings:
    """A pretrained encoder; docs/encoder.md gives the formulas."""

    name: str  # on the Hugging Face hub, or a folder
    checksum: str | None = None  # of its weights; models up to format 4 have none
    layers: Length | None = None  # that are run; None is the first half
    sharpness: Weight = 4.5  # of the softmax over standardised cosines
    own_share: Fraction = 0.5  # the power to which the model's own ratios are raised
    null: Rate = 0.5  # scales NULL's ratio
    sample_tokens: Count = 300_000  # training encodes about this many


@dataclass(frozen=True)
class TuneSettings:
    """Unsupervised tuning of the log-linear decoder."""

    noise: Noise = "shuffle"
    start: Literal["general", "posterior", "slides"] = "general"
    free: str = ""  # the features whose weights may change, with commas between; by default all
    pull: Weight = 30.0  # towards the start
    scaled: bool = True  # each feature's gradient is divided by its mean square
    rate: Rate = 1.0
    epochs: Count = 3
    sampler: Literal["top-n", "gibbs", "exact"] = "top-n"
    samples: Annotated[int, Meta(ge=1, le=10**4)] = 10
    prune: Fraction = 0.01  # a candidate link's least mean posterior
    sample_cells: Count = 2_000_000  # word pairs to tune on
    max_length: Length = 100  # longer pairs are left out, unless all are longer


@dataclass(frozen=True)
class Decoding:
    """How the lattice's results become links.

    With none of these set, the model has its own default decoder. The scorer makes a link where the link
    scorer's probability exceeds the threshold, and the posterior decoder where the mean of the two posteriors
    does. With a heuristic, or with Viterbi, each direction is
    decoded apart and the two are symmetrised.
    """

    decoder: str | None = None
    direction: str = "both"
    heuristic: str | None = None
    threshold: float | None = None  # None: DEFAULT_THRESHOLD, or in one direction of IBM-1, NULL's posterior
    order: str | None = None  # of the heuristic; None: Moses's

    def __post_init__(self) -> None:
        if self.decoder is not None:
            check_choice("--decoder", self.decoder, DECODERS)
        check_choice("--direction", self.direction, DIRECTIONS)
        if self.decoder in UNDIRECTED and (self.direction != "both" or self.heuristic is not None):
            raise UsageError(
                f"--decoder {self.decoder} has no directions, so it cannot go with --direction or -c"
            )
        if self.heuristic is not None:
            check_choice("--heuristic", self.heuristic, HEURISTICS)
            if self.direction != "both":
                raise UsageError("--heuristic combines both directions, so it cannot go with --direction")
        if self.order is not None:
            check_choice("--order", self.order, ORDERS)
            if self.heuristic is None:
                raise UsageError("--order is that of a heuristic, so it needs -c")
        if self.threshold is not None:
            check_type("--threshold", self.threshold, Real, "a number")
            if self.decoder not in (None, "posterior", "scorer"):
                raise UsageError(
                    f"--threshold applies to probabilities, so it cannot go with --decoder {self.decoder}"
                )
            if not 0 <= self.threshold <= 1:
                raise UsageError(f"--threshold must be between 0 and 1, not {self.threshold}")
