"""Bringing a model in an earlier format up to the current one."""

import re
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from vaealign.arrays import Tensors, named, part
from vaealign.corpus.vocabulary import Vocabulary
from vaealign.decoding.scorer.network import Network
from vaealign.settings import Standalone, VaeSettings, changed


def migrate(manifest: dict[str, Any], tensors: Tensors) -> Tensors:
    """Bring the manifest up to date in place, and return the arrays that go with it."""
    for last_format, step in ((1, _from_format_1), (3, _from_format_3), (4, _from_format_4)):
        if manifest["format_version"] <= last_format:
            tensors = step(manifest, tensors)
    return tensors


def _from_format_1(manifest: dict[str, Any], tensors: Tensors) -> Tensors:
    """Rename a setting and some arrays. The settings that format 1 lacks default to what it did."""
    if vae := manifest["stages"].get("vae"):
        vae["neural_share"] = vae.pop("share")
    return {
        re.sub(r"(rightward|leftward)\.", r"\1.0.", key).replace(".subwords", ".inventory"): array
        for key, array in tensors.items()
    }


def _from_format_3(manifest: dict[str, Any], tensors: Tensors) -> Tensors:
    """Add the settings and arrays that format 3 lacks, with the values that do what it did."""
    manifest["decoder"] = "posterior"
    if vae := manifest["stages"].get("vae"):
        vae["large_share"] = vae["neural_share"]
        tensors["vae.share"] = tensors["vae.trust"] * vae["neural_share"]
    if counts := manifest["stages"].get("counts"):
        counts |= {"neighbour_power": 0, "null_power": 1}
        for side in ("source", "target"):
            rows, width = tensors[f"counts.{side}.jumps"].shape
            tensors[f"counts.{side}.neighbours"] = np.empty((0, rows + 1, width), np.float32)
    return tensors


def _from_format_4(manifest: dict[str, Any], tensors: Tensors) -> Tensors:
    """Turn off the rules that it lacks, rearrange some parts, and respell its words as text is now folded."""
    manifest["corpus"] |= {"cut": False, "fingerprint_keeps_marks": True}
    if counts := manifest["stages"].get("counts"):
        counts |= {"independent": counts.pop("apart", False), "adaptive": False, "copies": False}
    if vae := manifest["stages"].get("vae"):
        distilled, variational, hmm = (vae.pop(name, True) for name in ("taught", "variational", "hmm"))
        template = VaeSettings() if distilled else VaeSettings(distillation=None, standalone=Standalone())
        template = template if variational else replace(template, variational=None)
        manifest["stages"]["vae"] = asdict(
            changed(template, vae | {"ngrams": 0} | ({} if hmm else {"max_jump": None}))
        )
    for old, new in ((".rival_", ".negative_"), (".spread.", ".std."), ("vae.trust", "vae.jump_weight")):
        tensors = {key.replace(old, new): array for key, array in tensors.items()}
    for side in ("source", "target"):
        tensors |= named(side, Vocabulary.from_tensors(part(tensors, side)).refolded().tensors())
    if manifest["stages"].get("loglinear", {}).get("tuned_on_gold"):
        tensors |= named("loglinear", _as_one_round(part(tensors, "loglinear")))
    return tensors


def _as_one_round(scorer: Tensors) -> Tensors:
    """Reorder the inputs of a link scorer of format 3 or 4, and give no weight to those that it lacks."""
    cell = scorer["cell"][:, [*range(17), 19, 17, 18, *range(20, 26)]]
    windows = scorer["windows"].reshape(len(cell), 2, 3, -1, cell.shape[2])
    padded = np.pad(windows, ((0, 0), (0, 0), (0, 0), (0, 1), (0, 0)))
    windows = padded[:, :, :, [0, 1, -1, 2, 4, 3, 5, *[-1] * 6, *range(6, windows.shape[3])]]
    layers = {name: scorer[name] for name in Network._fields} | {"cell": cell, "windows": windows}
    contiguous = {name: np.ascontiguousarray(array) for name, array in layers.items()}
    return named("0", contiguous) | {"reaches": np.array([2]), "threshold": np.array([0.45])}
