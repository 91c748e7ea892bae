"""The VAE's parts against direct computations."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import distributions

import vaealign
from tests.conftest import PAIRS
from vaealign import Corpus
from vaealign.corpus.batches import Ragged, Sentences
from vaealign.lattice.autograd import lattice
from vaealign.runtime.adam import Adam
from vaealign.settings import Standalone, VaeSettings
from vaealign.stages.vae import softmax
from vaealign.stages.vae.batches import Batches, noised
from vaealign.stages.vae.network import Language, SubwordBatch
from vaealign.stages.vae.objective import Objective
from vaealign.stages.vae.softmax import Negatives, likeliest, log_normaliser, word_scores
from vaealign.stages.vae.training_batches import step_budget
from vaealign.stages.vae.units import Units, WholeWords

SETTINGS = VaeSettings(embedding=6, hidden=5, latent=4)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize(
    "settings", [SETTINGS, replace(SETTINGS, distillation=None, standalone=Standalone(), layers=2)]
)
def test_the_encoder_is_a_bilstm_that_never_reads_padding(settings):
    network, bags = Language(20, settings), torch.randint(20, (9, 3))
    ids = np.array([[1, 2, 3, 4], [5, 6, 0, 0], [8, 0, 0, 0]], np.int32)
    found = network.encode(SubwordBatch.of(Sentences(ids, np.array([4, 2, 1], np.int32)), bags.numpy()))
    for row, length in enumerate((4, 2, 1)):
        state = embedded = network.embedding(bags[ids[row, :length]])
        for rightward, leftward in zip(network.rightward, network.leftward, strict=True):
            state = torch.cat([rightward(state)[0], leftward(state.flip(0))[0].flip(0)], 1)
        expected = torch.cat([state, embedded], 1) if settings.distillation else network.narrowing(state)
        torch.testing.assert_close(found[row, :length], expected)


def test_latents_and_their_divergence():
    network = Language(20, replace(SETTINGS, dropout=0))
    words = SubwordBatch.of(
        Sentences(np.zeros((5000, 1), np.int32), np.ones(5000, np.int32)), np.array([[3]])
    )
    state, latent, divergence = network(words, torch.Generator().manual_seed(0))
    posterior = distributions.Normal(network.mean(state), torch.nn.functional.softplus(network.std(state)))
    expected = distributions.kl_divergence(posterior, distributions.Normal(0, 1)).sum()
    assert divergence.item() == pytest.approx(expected.item(), rel=1e-4)
    torch.testing.assert_close(latent.mean(0), posterior.mean[0], atol=0.02, rtol=0)
    torch.testing.assert_close(latent.std(0), posterior.stddev[0], atol=0.02, rtol=0)
    torch.testing.assert_close(network(words).latent, posterior.mean)


def test_leaving_out_the_jumps_that_no_sentence_can_make_changes_nothing():
    network = Language(20, replace(SETTINGS, distillation=None, standalone=Standalone(), max_jump=150))
    words = SubwordBatch.of(
        Sentences(np.ones((2, 5), np.int32), np.array([5, 3], np.int32)), np.array([[0], [3]])
    )
    latent = torch.randn(2, 6, 4)
    scores = network.standalone_scores(latent, torch.randn(2, 5, 6), words, words, hmm=True)
    assert scores.band.shape[2] == 11
    torch.testing.assert_close(lattice(scores), lattice(scores._replace(band=network.jumps(latent[:, 1:]))))


@given(st.lists(st.integers(1, 30), min_size=1, max_size=5), st.integers(0, 1000))
def test_noise_keeps_some_words_and_moves_them_by_under_four_places(lengths, seed):
    lengths = np.array(lengths, np.int32)
    clean = Ragged(np.arange(1, lengths.sum() + 1, dtype=np.int32), lengths).take(np.arange(len(lengths)))
    noisy = noised(clean, Standalone(word_drop=0.5), np.random.default_rng(seed))
    assert not noisy.ids[~noisy.mask].any()
    for ids, length, original in zip(*noisy, clean.ids):
        assert 0 < length == len(set(ids[:length]) & set(original) - {0})
        assert abs(np.argsort(ids[:length]) - np.arange(length)).max() < 4


def test_noise_drops_a_tenth_and_does_shuffle():
    clean = Sentences(np.tile(np.arange(1, 21, dtype=np.int32), (2000, 1)), np.full(2000, 20, np.int32))
    noisy = noised(clean, Standalone(), np.random.default_rng(0))
    assert noisy.lengths.mean() == pytest.approx(18, abs=0.1)
    assert max(abs(np.argsort(ids[:length]) - np.arange(length)).max() for ids, length in zip(*noisy)) == 3


def test_ratios_average_to_one_over_the_rivals():
    latent, vectors, mask = torch.randn(4, 3, 5), torch.randn(4, 6, 6), torch.rand(4, 6) < 0.7
    normaliser = log_normaliser(latent, Negatives.from_batch(vectors, mask, 2))
    for pair in range(4):
        group = slice(pair // 2 * 2, pair // 2 * 2 + 2)
        scores = word_scores(latent[pair, None], vectors[group][mask[group]][None])[0]
        torch.testing.assert_close((scores - normaliser[pair]).exp().mean(0), torch.ones(3))


@pytest.mark.parametrize("chunk", [1, 50, 10**6])
def test_the_normaliser_in_chunks_of_any_size(monkeypatch, chunk):
    monkeypatch.setattr(softmax, "_CHUNK", chunk)
    inputs = latent, vectors, log_share = [
        torch.randn(shape, dtype=torch.float64, requires_grad=True)
        for shape in ((4, 3, 5), (2, 6, 6), (2, 6))
    ]
    scores = word_scores(latent.view(2, 6, 5), vectors) + log_share[..., None]
    torch.testing.assert_close(
        log_normaliser(latent, Negatives(vectors, log_share)), scores.logsumexp(1).view(4, 3)
    )
    assert torch.equal(
        likeliest(latent[:2].flatten(0, 1), Negatives(vectors[:1], log_share[:1])), scores[0].argmax(0)
    )
    assert torch.autograd.gradcheck(
        lambda latent, *rivals: log_normaliser(latent, Negatives(*rivals)), inputs
    )


@pytest.mark.parametrize("sparse", [False, True])
def test_adam_matches_torch(sparse):
    ours = torch.nn.Parameter(torch.randn(7, 2))
    theirs = torch.nn.Parameter(ours.detach().clone())
    optimiser, reference = Adam(), torch.optim.Adam([theirs], lr=0.1, betas=(0.0 if sparse else 0.9, 0.999))
    for rows in torch.randint(7, (300, 2)):
        gradient, theirs.grad = torch.autograd.grad(
            torch.nn.functional.embedding(rows, ours, sparse=sparse).sin().sum() + theirs[rows].sin().sum(),
            [ours, theirs],
        )
        optimiser.step(ours, gradient.coalesce() if sparse else gradient, 0.1)
        reference.step()
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)


def test_the_taught_objective_reaches_both_decoders_and_one_encoder(standard):
    text, model = Corpus(PAIRS[:8]), standard.model
    batch, vocabularies = text.batch(0), (text.source, text.target)
    networks = [Language(len(side.inventory), SETTINGS) for side in model.stages["vae"].sides]
    words = map(
        SubwordBatch.of,
        batch,
        (side.inventory.bags(v.words) for side, v in zip(model.stages["vae"].sides, vocabularies)),
    )
    objective = Objective(networks[0], networks[1].decoder, torch.Generator())
    found = objective.parallel(*words, True, model.stages["counts"].scorer(*vocabularies)(batch)[0], 0.5)
    objective.loss(found.costs | objective.against(found, found.links.mT)).backward()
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
    """With all of the say, the network gives its teacher's links; one that has learnt nothing does not."""

    def agreement(aligner):
        alone = type(aligner)(
            aligner.model.with_stages(vae=replace(aligner.model.stages["vae"], share=1.0, jump_weight=1.0))
        )
        ours, taught = (
            {(n, *link) for n, links in enumerate(a.align(PAIRS)) for link in links}
            for a in (alone, standard)
        )
        return len(ours & taught) / len(ours | taught)

    assert agreement(standard) > 0.85
    assert agreement(vaealign.train(PAIRS, steps=1, learning_rate=1e-9)) < 0.5


def test_a_small_corpus_leaves_most_of_the_say_to_the_counts(standard, fast):
    assert 0.1 < standard.model.stages["vae"].jump_weight < 0.2
    muted = type(standard)(
        standard.model.with_stages(vae=replace(standard.model.stages["vae"], jump_weight=0.0, share=0.0))
    )
    for ours, counted in zip(muted.posteriors(PAIRS), fast.posteriors(PAIRS)):
        np.testing.assert_allclose(ours, counted, atol=1e-4)


@pytest.mark.parametrize(
    ("options", "share"), [({}, 0.65), ({"large_share": 0.7}, 0.6), ({"neural_share": 0.2}, 0.2)]
)
def test_the_share_grows_with_the_corpus_unless_it_is_set(monkeypatch, options, share):
    monkeypatch.setattr("vaealign.stages.vae.training._HALF_LARGE_TOKENS", vaealign.Corpus(PAIRS).tokens)
    model = vaealign.train(PAIRS, steps=1, half_trust_tokens=0, **options).model
    assert model.stages["vae"].share == pytest.approx(share)


def test_the_recount_learns_from_the_network_and_leaves_it_as_it_was(standard):
    recounted = vaealign.train(PAIRS, steps=100, recount=True, device="cpu").model
    np.testing.assert_equal(recounted.stages["vae"].tensors(), standard.model.stages["vae"].tensors())
    before, after = (model.stages["counts"].counts[0].value.sum() for model in (standard.model, recounted))
    assert before != after and after == pytest.approx(before, rel=0.05)


@pytest.mark.parametrize(("pairs", "steps"), [(10, 600), (64_000, 1000), (10**7, VaeSettings.max_steps)])
def test_the_step_budget(pairs, steps):
    assert step_budget(pairs, VaeSettings()) == steps
    assert step_budget(pairs, VaeSettings(steps=7)) == 7
    assert step_budget(pairs // 2, VaeSettings(passes=2)) == steps


@pytest.mark.parametrize("size", [3, 25, 32, 37])
def test_a_pass_uses_each_pair_once_whatever_the_batch_size(size):
    text = Corpus([(f"w{number}", "x") for number in range(4 * size)])
    units = [Units("word", WholeWords(WholeWords.learn(text.source, 999)), text.source)]
    batches = Batches(text, units, text.pairs, replace(SETTINGS, batch_pairs=size), np.random.default_rng(0))
    seen = [word for [sentences] in islice(batches, batches.per_pass) for word in sentences.ids[:, 0]]
    assert len(seen) == len(set(seen)) == text.pairs
