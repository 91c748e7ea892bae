"""The VAE's parts against direct computations."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import distributions

from tests.conftest import PAIRS
from vaealign import Corpus
from vaealign.corpus.batches import Sentences
from vaealign.settings import VaeSettings
from vaealign.vae.adam import Adam
from vaealign.vae.network import Language, Spelt
from vaealign.vae.objective import terms
from vaealign.vae.softmax import Rivals, log_normaliser, word_scores
from vaealign.vae.training import step_budget

SETTINGS = VaeSettings(embedding=6, hidden=5, latent=4)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_the_encoder_is_a_bilstm_that_never_reads_padding():
    network, bags = Language(20, SETTINGS), torch.randint(20, (9, 3))
    ids = np.array([[1, 2, 3, 4], [5, 6, 0, 0], [8, 0, 0, 0]], np.int32)
    found = network.encode(Spelt.of(Sentences(ids, np.array([4, 2, 1], np.int32)), bags))
    for row, length in enumerate((4, 2, 1)):
        embedded = network.embedding(bags[ids[row, :length]])
        both_ways = network.rightward(embedded)[0], network.leftward(embedded.flip(0))[0].flip(0)
        torch.testing.assert_close(found[row, :length], torch.cat([*both_ways, embedded], 1))


def test_latents_and_their_divergence():
    network, state = Language(20, SETTINGS), torch.randn(1, 1, 16)
    posterior = distributions.Normal(network.mean(state), torch.nn.functional.softplus(network.spread(state)))
    latent, divergence = network.sample(state.expand(1, 5000, -1), torch.Generator().manual_seed(0))
    expected = distributions.kl_divergence(posterior, distributions.Normal(0, 1)).sum()
    assert divergence[0, 0].item() == pytest.approx(expected.item(), rel=1e-4)
    torch.testing.assert_close(latent.mean(1), posterior.mean[0], atol=0.02, rtol=0)
    torch.testing.assert_close(latent.std(1), posterior.stddev[0], atol=0.02, rtol=0)


def test_ratios_average_to_one_over_the_rivals():
    latent, vectors, mask = torch.randn(4, 3, 5), torch.randn(4, 6, 6), torch.rand(4, 6) < 0.7
    normaliser = log_normaliser(latent, Rivals.from_batch(vectors, mask, 2))
    for pair in range(4):
        group = slice(pair // 2 * 2, pair // 2 * 2 + 2)
        scores = word_scores(latent[pair, None], vectors[group][mask[group]][None])[0]
        torch.testing.assert_close((scores - normaliser[pair]).exp().mean(0), torch.ones(3))


def test_normaliser_gradient():
    inputs = [
        torch.randn(shape, dtype=torch.float64, requires_grad=True)
        for shape in ((4, 3, 5), (2, 6, 6), (2, 6))
    ]
    assert torch.autograd.gradcheck(lambda latent, *rivals: log_normaliser(latent, Rivals(*rivals)), inputs)


def test_adam_matches_torch():
    ours = torch.nn.Parameter(torch.randn(7))
    theirs = torch.nn.Parameter(ours.detach().clone())
    optimiser, reference = Adam([ours]), torch.optim.Adam([theirs], lr=0.1)
    for _ in range(20):
        reference.zero_grad()
        (ours.sin().sum() + theirs.sin().sum()).backward()
        optimiser.step(0.1)
        reference.step()
    torch.testing.assert_close(ours, theirs)


def test_the_objective_reaches_both_decoders_and_one_encoder(standard):
    text, model = Corpus(PAIRS[:8]), standard.model
    batch, vocabularies = text.batch(0), (text.source, text.target)
    networks = [Language(len(side.subwords), SETTINGS) for side in model.vae.sides]
    words = list(map(Spelt.of, batch, (side.bags(v) for side, v in zip(model.vae.sides, vocabularies))))
    found = terms(
        networks, words, model.counts.scorer(*vocabularies)(batch)[0], 0.5, SETTINGS, torch.Generator()
    )
    found.loss(found.links.mT, SETTINGS).backward()
    reached = [
        {
            name
            for name, weight in network.named_parameters()
            if weight.grad is not None and weight.grad.abs().sum() > 0
        }
        for network in networks
    ]
    assert reached == [set(dict(networks[0].named_parameters())), {"decoder.weight"}]


def test_training_teaches_the_network_to_align_alone(standard):
    vae = replace(standard.model.vae, settings=replace(standard.model.vae.settings, share=1.0), trust=1.0)
    alone = type(standard)(replace(standard.model, vae=vae))
    ours, taught = (
        {(n, *link) for n, links in enumerate(a.align(PAIRS)) for link in links} for a in (alone, standard)
    )
    assert len(ours & taught) > 0.85 * len(ours | taught)


def test_a_small_corpus_leaves_most_of_the_say_to_the_counts(standard, fast):
    assert 0.1 < standard.model.vae.trust < 0.2
    muted = type(standard)(replace(standard.model, vae=replace(standard.model.vae, trust=0.0)))
    for ours, counted in zip(muted.posteriors(PAIRS), fast.posteriors(PAIRS)):
        np.testing.assert_allclose(ours, counted, atol=1e-4)


@pytest.mark.parametrize(("pairs", "steps"), [(10, 600), (64_000, 1000), (10**7, VaeSettings.max_steps)])
def test_the_step_budget(pairs, steps):
    assert step_budget(pairs, VaeSettings()) == steps
    assert step_budget(pairs, VaeSettings(steps=7)) == 7
