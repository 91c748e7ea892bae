"""SimAlign (Jalili Sabet et al., 2020), behind the calls that the benchmarks make of an aligner."""

import logging

import numpy as np
import simalign
from sets import LABSE

import vaealign
from vaealign.formats.words import words_of
from vaealign.model.model import Model

# Its own default layer for mBERT, and the one that suits LaBSE.
ENCODERS = {"mBERT": ("google-bert/bert-base-multilingual-cased", 8), "LaBSE": (LABSE, 6)}
METHODS = {"Argmax": "inter", "Itermax": "itermax"}  # Match, its third, is slower and no more accurate


class SimAlign(vaealign.Aligner):
    def __init__(self, encoder: str) -> None:
        super().__init__(Model.untrained())
        logging.disable(logging.WARNING)
        name, layer = ENCODERS[encoder]
        self._aligner = simalign.SentenceAligner(name, matching_methods="ai", layer=layer)

    def links(self, source: list[str], target: list[str]) -> dict[str, list]:
        """Return one pair's links by each method."""
        found = self._aligner.get_word_aligns(source, target)
        return {name: found[key] for name, key in METHODS.items()}

    def project(self, annotated: list, translations: list, format: str) -> list:
        """Project by our rule, with each of Itermax's links at full strength."""
        return vaealign.project(annotated, translations, format, self)

    def read(self, text, reading):
        return vaealign.Corpus(text, reading, keep_text=True)

    def map(self, method, corpus, decoding, swap, words=False):
        for pair in corpus.lines_read():
            source, target = (words_of(line, words) for line in pair)
            strengths = np.zeros((2, len(source), len(target)), np.float32)
            for i, j in self.links(source, target)["Itermax"] if source and target else ():
                strengths[:, i, j] = 1
            yield strengths
