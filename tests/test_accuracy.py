"""Bounds on the error for real text. Each is a little above the measured figure."""

import random
from dataclasses import replace

import pytest

import vaealign
from vaealign import Aligner


def test_fast(spanish, spanish_fast):
    assert spanish.error(spanish_fast) < 12


def test_standard(spanish, spanish_standard):
    assert spanish.error(spanish_standard) < 12


def test_the_network_alone_has_learnt_to_align(spanish, spanish_standard):
    def alone(aligner):
        return Aligner(
            aligner.model.with_stages(vae=replace(aligner.model.stages["vae"], share=1.0, jump_weight=1.0))
        )

    untrained = vaealign.train(spanish.pairs, steps=1, learning_rate=1e-9, device="cpu")
    assert spanish.error(alone(spanish_standard)) < 25 and spanish.error(alone(untrained)) > 60


def test_a_small_text_whose_verbs_come_last(real):
    japanese = real("en-ja", 0)
    assert japanese.error(vaealign.train(japanese.pairs[: len(japanese.gold)], "fast")) < 47


TEMPLATES = {
    "one pair": (
        "Read the rest of this story on our site .",
        "Lea el resto de la historia en nuestro sitio .",
    ),
    "numbers": ("Photo {0} of {1} in the gallery", "Foto {0} de {1} de la galería"),
    "codes": ("The part p{0} is out of stock .", "No quedan existencias de la pieza r{0} ."),
}


@pytest.mark.parametrize("name", TEMPLATES)
def test_repeats_do_not_outweigh_the_rest(spanish, spanish_fast, name):
    chance = random.Random(0)
    numbers = [(chance.randrange(10**5), chance.randrange(99)) for _ in range(20_000)]
    repeats = [tuple(side.format(*each) for side in TEMPLATES[name]) for each in numbers]
    found = spanish.error(vaealign.train(spanish.pairs + repeats, "fast"))
    assert found == pytest.approx(spanish.error(spanish_fast), abs=0.3)
