"""A bounded sample of the training text, read once by the encoder, that teaches the other stages."""

import numpy as np

from vaealign.arrays import Floats
from vaealign.corpus.batches import Batch
from vaealign.corpus.numbered import NumberedText
from vaealign.runtime.job import Job
from vaealign.runtime.torch_threads import one_torch_thread
from vaealign.stages.encoder.model import Encoder, evidence, guided
from vaealign.stages.protocol import BothScores


class EncodedSample:
    """A `Guide` for the corpus's batches, however they are regrouped. It changes only the sample's pairs."""

    def __init__(self, encoder: Encoder, corpus: NumberedText, job: Job) -> None:
        self._settings, read = encoder.settings, encoder.reader(*corpus.sides)
        self.batches = corpus.sample(self._settings.sample_tokens / corpus.tokens, np.random.default_rng(0))

        def encode(index: int) -> list[tuple[bytes, Floats]]:
            batch = corpus.batch(index)
            sizes = zip(
                evidence(read(batch), batch, self._settings.sharpness), *(side.lengths for side in batch)
            )
            cropped = (found[:rows, :columns].copy() for found, rows, columns in sizes)
            return list(zip(batch.pair_keys(), cropped))

        mine: dict[bytes, Floats] = {}
        done, total = 0, sum(corpus.batch_sizes[index] for index in job.processes.shard(self.batches))
        with one_torch_thread():
            for found in job.map(encode, job.processes.shard(self.batches)):
                mine.update(found)
                job.progress("encoding", done := done + len(found), total)
        self._known = {key: found for part in job.processes.all_gather(mine) for key, found in part.items()}

    def __call__(self, batch: Batch, scores: BothScores | None = None, /) -> BothScores:
        assert scores is not None
        known = {row: self._known[key] for row, key in enumerate(batch.pair_keys()) if key in self._known}
        if not known:
            return scores
        padded = np.ones((len(known), *scores[1].emission.shape[1:]), np.float32)
        for matrix, found in zip(padded, known.values()):
            matrix[: len(found), : found.shape[1]] = found
        return guided(scores, padded, self._settings, list(known))
