"""A fast and accurate word aligner. Names are imported at first use, so that `--help` stays instant."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.5.0"
__all__ = [
    "Aligned",
    "AlignedSpans",
    "Aligner",
    "Corpus",
    "Decoding",
    "Files",
    "UsageError",
    "VaealignError",
    "filter",
    "load",
    "project",
    "terms",
    "train",
    "tune",
    "tune_on_gold",
    "update",
]

if TYPE_CHECKING:
    from vaealign.corpus.corpus import Corpus
    from vaealign.errors import UsageError, VaealignError
    from vaealign.formats.bitext import Files
    from vaealign.links import Aligned, AlignedSpans
    from vaealign.settings import Decoding
    from vaealign.tasks.align import Aligner, load
    from vaealign.tasks.filter import filter
    from vaealign.tasks.project import project
    from vaealign.tasks.terms import terms
    from vaealign.tasks.train import train
    from vaealign.tasks.tune import tune, tune_on_gold
    from vaealign.tasks.update import update
else:
    _HOMES = {
        "Aligned": "links",
        "Aligner": "tasks.align",
        "Corpus": "corpus.corpus",
        "Decoding": "settings",
        "Files": "formats.bitext",
        "UsageError": "errors",
        "VaealignError": "errors",
        "load": "tasks.align",
        "AlignedSpans": "links",
        "project": "tasks.project",
        "terms": "tasks.terms",
        "train": "tasks.train",
        "tune": "tasks.tune",
        "tune_on_gold": "tasks.tune",
        "update": "tasks.update",
        "filter": "tasks.filter",
    }

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'vaealign' has no attribute {name!r}")
        return getattr(import_module(f"vaealign.{_HOMES[name]}"), name)
