"""Every setting, with its one default. A preset names the stages to train and their settings."""

from dataclasses import dataclass, replace

from vaealign.errors import UsageError

DEFAULT_MODEL = "vaealign.model"
DEFAULT_PRESET = "standard"
DEFAULT_SEED = 0
DEFAULT_THRESHOLD = 0.5
DEFAULT_HEURISTIC = "grow-diag-final-and"

# A pair's lattice takes memory in proportion to the product of its lengths.
MAX_TOKENS = 4_000
MAX_LINE_CHARACTERS = 1_000_000

DECODERS = ("posterior", "viterbi")
DIRECTIONS = ("both", "forward", "reverse")
ORDERS = ("moses", "atools")
HEURISTICS = (
    "intersection",
    "intersect",
    "union",
    "grow",
    "grow-diag",
    "grow-diag-final",
    "grow-diag-final-and",
    "srctotgt",
    "tgttosrc",
)


def check_choice(option: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise UsageError(f"{option} must be one of {', '.join(choices)}, not {value!r}")


@dataclass(frozen=True)
class CountSettings:
    """The count stage; docs/method.md gives the formulas."""

    # One pass for each; a link's count is dropped if it is smaller.
    ibm1_cuts: tuple[float, ...] = (0.02, 0.04)
    hmm_cuts: tuple[float, ...] = (0.01, 0.01)
    sample_cells: int = 100_000_000  # all passes but the last see about this many word pairs at most
    prefixes: tuple[int, ...] = (2, 4)  # back-off levels, coarsest first; whole words follow
    backoff: float = 16.0  # pseudo-counts given to the coarser level
    leave_out: float = 0.85  # share of a pair's own counts hidden from it in training
    spelling: float = 200.0  # ratio added for words spelt alike
    tension: float = 4.0  # IBM-1's pull towards the diagonal
    null_probability: float = 0.1
    max_jump: int = 8
    jump_words: int = 1000  # this many of the commonest words have their own jump table


@dataclass(frozen=True)
class VaeSettings:
    """The variational stage; docs/method.md gives the formulas."""

    pieces: int = 4000
    embedding: int = 64
    hidden: int = 32  # in each direction of the LSTM
    latent: int = 48
    max_jump: int = 8
    rivals: int = 256  # tokens in the stored sample that normalises the softmax
    rival_pairs: int = 8  # in training, the sample is the words of this many pairs of the batch
    share: float = 0.5  # of the log emission, once trained; the rest is the teacher's
    half_trust_tokens: int = 40_000  # a corpus of this size halves the network's say; it overfits small ones
    dropout: float = 0.1
    reconstruction_weight: float = 0.2
    kl_weight: float = 0.002
    learning_rate: float = 0.01
    batch_pairs: int = 64
    batch_tokens: int = 2048  # on a side; a batch of long pairs has fewer of them
    max_length: int = 60  # longer pairs are aligned but not trained on
    steps: int | None = None  # None: one for every `batch_pairs` pairs, within the next two bounds
    min_steps: int = 600
    max_steps: int = 4000

    def __post_init__(self) -> None:
        if self.steps is not None and self.steps < 1:
            raise UsageError(f"--steps must be at least 1, not {self.steps}")


@dataclass(frozen=True)
class Preset:
    counts: CountSettings = CountSettings()
    vae: VaeSettings | None = None

    def __post_init__(self) -> None:
        if self.vae and self.vae.max_jump != self.counts.max_jump:
            raise UsageError("the VAE's jumps are mixed with its teacher's, so they need the same max_jump")


PRESETS = {"fast": Preset(), "standard": Preset(vae=VaeSettings())}


def choose_preset(name: str, steps: int | None = None) -> Preset:
    check_choice("--preset", name, tuple(PRESETS))
    preset = PRESETS[name]
    if steps is None:
        return preset
    if preset.vae is None:
        raise UsageError(f"--steps is for the VAE, which the {name} preset does not train")
    return replace(preset, vae=replace(preset.vae, steps=steps))


@dataclass(frozen=True)
class Decoding:
    """How the lattice's results become links.

    By default a link is made where the mean of its two posteriors exceeds the threshold. With a
    heuristic, or with Viterbi, each direction is decoded apart and the two are symmetrised.
    """

    decoder: str = "posterior"
    direction: str = "both"
    heuristic: str | None = None
    threshold: float | None = None  # None: DEFAULT_THRESHOLD

    def __post_init__(self) -> None:
        check_choice("--decoder", self.decoder, DECODERS)
        check_choice("--direction", self.direction, DIRECTIONS)
        if self.heuristic is not None:
            check_choice("--heuristic", self.heuristic, HEURISTICS)
            if self.direction != "both":
                raise UsageError("--heuristic combines both directions, so it cannot go with --direction")
        if self.threshold is not None:
            if self.decoder != "posterior":
                raise UsageError("--threshold applies to posteriors, so it cannot go with --decoder viterbi")
            if not 0 <= self.threshold <= 1:
                raise UsageError(f"--threshold must be between 0 and 1, not {self.threshold}")
