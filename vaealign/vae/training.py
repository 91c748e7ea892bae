"""Training the two VAEs together, on links that both directions agree on."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from vaealign.corpus.batches import Batch, Ragged, Sentences
from vaealign.corpus.corpus import Corpus
from vaealign.corpus.subwords import Subwords
from vaealign.corpus.vocabulary import Vocabulary
from vaealign.lattice.autograd import LogScores, lattice
from vaealign.progress import Progress
from vaealign.scores import Scorer, Scores
from vaealign.settings import VaeSettings
from vaealign.vae.model import Side, VaeModel, mixed, torch_threads
from vaealign.vae.network import Encoded, log_emission, log_reconstruction, Language

_WARM_UP = 0.05  # of the steps
_MAX_GRADIENT = 5.0
_TYPICAL_TOKENS = 40  # in a pair; it only sets the scale of the gradient against its cap


def step_budget(pairs: int, settings: VaeSettings) -> int:
    """Small corpora need steps, not epochs, and large ones gain little past the ceiling."""
    return settings.steps or min(max(pairs // settings.batch_pairs, settings.min_steps), settings.max_steps)


def train_vae(
    corpus: Corpus, teacher: Scorer, settings: VaeSettings, seed: int, threads: int, progress: Progress
) -> VaeModel:
    random, steps = np.random.default_rng(seed), step_budget(corpus.pairs, settings)
    with torch_threads(threads), torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        sides = [_untrained(words, settings, random) for words in (corpus.source, corpus.target)]
        bags = [side.bags(words) for side, words in zip(sides, (corpus.source, corpus.target))]
        parameters = [parameter for side in sides for parameter in side.network.parameters()]
        optimiser = torch.optim.Adam(parameters, fused=True)
        for step, batch in zip(range(1, steps + 1), _batches(corpus, steps, settings, random)):
            done = step / steps
            optimiser.param_groups[0]["lr"] = settings.learning_rate * min(
                done / _WARM_UP, (1 - done + 1 / steps) / (1 - _WARM_UP)
            )
            optimiser.zero_grad()
            loss = _loss(sides, bags, batch, teacher(batch), min(done, settings.share), settings)
            (loss / (_TYPICAL_TOKENS * settings.batch_pairs)).backward()
            torch.nn.utils.clip_grad_norm_(parameters, _MAX_GRADIENT, foreach=True)
            optimiser.step()
            progress("VAE", step * settings.batch_pairs, steps * settings.batch_pairs)
    optimiser.zero_grad()
    for side in sides:
        side.network.eval()
    return VaeModel(settings, sides)


def _untrained(vocabulary: Vocabulary, settings: VaeSettings, random: np.random.Generator) -> Side:
    subwords = Subwords.learn(vocabulary, settings.pieces)
    draws = random.multinomial(settings.rivals, vocabulary.counts / vocabulary.counts.sum())
    drawn = np.flatnonzero(draws)
    bags = torch.from_numpy(subwords.bags([vocabulary.words[index] for index in drawn]))
    log_share = torch.from_numpy(draws[drawn] / settings.rivals).log().float()
    return Side(subwords, Language(len(subwords), settings), bags, log_share)


def _loss(
    sides: list[Side],
    bags: list[Tensor],
    batch: Batch,
    taught: tuple[Scores, Scores],
    share: float,
    settings: VaeSettings,
) -> Tensor:
    encoded: list[Encoded] = [side.network(*given) for side, given in zip(sides, zip(batch, bags))]
    loss, emissions, links = torch.zeros(()), [], []
    for side, given, generated, teacher in zip(sides, encoded, reversed(encoded), taught):
        latent, divergence = side.network.sample(given)
        emission = log_emission(latent, generated.vectors, generated.rivals)
        # Only the jumps learn from one direction's likelihood; the emissions learn from agreed links.
        log_likelihood, posteriors = lattice(
            _log_scores(teacher, mixed(teacher, emission.detach(), share), given.band)
        )
        reconstruction = log_reconstruction(latent, given)
        loss = (
            loss
            + settings.kl_weight * divergence
            - settings.reconstruction_weight * reconstruction
            - log_likelihood.sum()
        )
        emissions.append(emission)
        links.append(posteriors)
    return loss - (links[0] * links[1].mT * (emissions[0] + emissions[1].mT)).sum()


def _log_scores(teacher: Scores, emission: Tensor, band: Tensor) -> LogScores:
    assert teacher.jumps is not None
    null, start = torch.from_numpy(teacher.null).log(), torch.from_numpy(teacher.jumps.start).log()
    lengths = torch.from_numpy(teacher.given_lengths), torch.from_numpy(teacher.generated_lengths)
    return LogScores(emission, null, *lengths, teacher.null_probability, band, start)


def _batches(
    corpus: Corpus, steps: int, settings: VaeSettings, random: np.random.Generator
) -> Iterator[Batch]:
    """Endless random batches of similar lengths, from only as much of the corpus as the steps can use."""
    stored = [
        corpus.batch(index) for index in corpus.sample(steps * settings.batch_pairs / corpus.pairs, random)
    ]
    source, target = (_joined(side) for side in zip(*stored))
    del stored
    longest = np.maximum(source.lengths, target.lengths)
    rows = np.flatnonzero(longest <= max(settings.max_length, np.median(longest)))
    while True:
        rows = rows[np.argsort(longest[rows] + 2 * random.random(len(rows)))]
        groups = np.array_split(rows, -(-len(rows) // settings.batch_pairs))
        for index in random.permutation(len(groups)):
            # Where most pairs are long, take fewer of them.
            group = groups[index][
                : max(1, settings.batch_pairs * settings.max_length // longest[groups[index]].max())
            ]
            yield Batch(source.take(group), target.take(group))


def _joined(parts: tuple[Sentences, ...]) -> Ragged:
    return Ragged(
        np.concatenate([part.ids[part.mask] for part in parts]),
        np.concatenate([part.lengths for part in parts]),
    )
