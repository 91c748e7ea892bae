"""The model folder: settings in JSON and arrays in safetensors, so that loading runs no code.

The weights' file is named after its checksum, and the manifest names that file. Replacing the manifest
therefore switches from one whole model to another in one step.
"""

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, BinaryIO

import safetensors.numpy
from safetensors import SafetensorError

from vaealign import __version__
from vaealign.arrays import Tensors, joined, part
from vaealign.corpus.vocabulary import Vocabulary
from vaealign.decoding.loglinear.decoder import LogLinear
from vaealign.decoding.scorer.profiles import NEIGHBOUR_NUMBERS
from vaealign.decoding.scorer.scorer import LinkScorer
from vaealign.errors import UsageError, VaealignError
from vaealign.formats.locks import held
from vaealign.formats.model_files import MANIFEST, WEIGHTS, is_model_file
from vaealign.formats.output import check_replaceable, replacing, writing
from vaealign.formats.text import PathLike
from vaealign.model.migrations import migrate
from vaealign.model.model import Model, default_decoder
from vaealign.model.origin import Origin
from vaealign.presets import STAGES
from vaealign.settings import UNDIRECTED, check_choice, flattened, validated
from vaealign.stages.protocol import load_stage

FORMAT_VERSION = 5

_LOCK = ".vaealign.lock"  # there only while a model is being saved
_OPENING = b'{"format_version": '  # of a model in one file
_SIDES = ("source", "target")
_VAE_PARTS = ("distillation", "standalone", "variational")
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, RuntimeError, SafetensorError, UsageError)


def check_writable(folder: PathLike) -> None:
    """Find out before training, not after, that the model could not be saved."""
    path = Path(folder).absolute()
    nearest = next(place for place in (path, *path.parents) if os.path.lexists(place))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise VaealignError(f"cannot save a model in {folder}: {nearest} is not a writable folder")
    for name in filter(is_model_file, os.listdir(path) if path.is_dir() else ()):
        check_replaceable(path / name)


def check_same_text(folder: PathLike, origin: Origin) -> None:
    """Refuse to let a training that is said to resume replace the finished model of another text."""
    with suppress(OSError, *_DAMAGE):
        if json.loads(Path(folder, MANIFEST).read_bytes())["corpus"]["fingerprint"] != origin.fingerprint:
            raise VaealignError(
                f"there is nothing to resume in {folder}, which has a finished model of other text; "
                "name another folder with -m, or leave out --resume to replace that model"
            )


def check_untuned(folder: PathLike) -> None:
    """Refuse to replace a model that is tuned on gold, whose work the text alone cannot give back."""
    with suppress(OSError, *_DAMAGE):
        if _tuned_on_gold(json.loads(Path(folder, MANIFEST).read_bytes())):
            raise VaealignError(
                f"the model in {folder} is tuned on gold, which replacing it would lose; "
                "pass --force, or name another folder with -m"
            )


def _packed(model: Model) -> tuple[dict[str, Any], bytes]:
    """Return the manifest and the weights."""
    parts, stages = {"source": model.source.tensors(), "target": model.target.tensors()}, {}
    for name, stage in model.stages.items():
        parts[name], stages[name] = stage.tensors(), asdict(stage.settings)
    if model.link_scorer:
        parts["scorer"] = model.link_scorer.tensors()
    parts["neighbours"] = {side: table for side, table in zip(_SIDES, model.neighbours) if table is not None}
    if model.loglinear:
        parts["loglinear"], stages["loglinear"] = model.loglinear.tensors(), model.loglinear.manifest()
    weights = safetensors.numpy.save(joined(parts))
    manifest = {
        "format_version": FORMAT_VERSION,
        "written_by": f"vaealign {__version__}",
        "preset": model.preset,
        "seed": int(model.seed),
        "decoder": model.decoder,
        "corpus": asdict(model.origin),
        "stages": stages,
    }
    checksum = _checksum(manifest, weights)
    return manifest | {"weights": f"vaealign-{checksum[:16]}.safetensors", "sha256": checksum}, weights


def save_as_file(model: Model, stream: BinaryIO) -> None:
    """Write a model as one file, for `fast_align -p`: the manifest on one line, and then the weights."""
    manifest, weights = _packed(model)
    stream.writelines([json.dumps(manifest).encode(), b"\n", weights])


def save(model: Model, folder: PathLike, force: bool = False, replaced: str | None = None) -> None:
    """Save a model in a folder.

    `replaced` is the `identity` that the folder must still have, when its own model is being changed.
    """
    (manifest, weights), path = _packed(model), Path(folder)
    name = str(manifest["weights"])
    check_writable(folder)
    with writing(folder):
        path.mkdir(parents=True, exist_ok=True)
    with writing(folder), held(path / _LOCK):
        if replaced is not None and identity(path) != replaced:
            raise VaealignError(f"another run has replaced the model in {folder} meanwhile; tune it again")
        if not (force or model.tuned_on_gold):
            check_untuned(folder)
        try:
            with replacing(path / name, in_folder=True, like=path / (identity(path) or MANIFEST)) as stream:
                stream.write(weights)
            with replacing(path / MANIFEST, in_folder=True) as stream:
                stream.write(json.dumps(manifest, indent=2).encode() + b"\n")
        finally:
            saved = identity(path) == name
            # A run that was killed may have left weights that no manifest names.
            for other in filter(WEIGHTS.fullmatch, os.listdir(path)):
                if (other == name) != saved:
                    (path / other).unlink()


def load(folder: PathLike) -> Model:
    return _read(folder, _assemble)


def describe(folder: PathLike) -> dict[str, Any]:
    """Return what `vaealign info` prints. No stage is built, so torch is not loaded."""

    def facts(manifest: dict[str, Any], tensors: Tensors) -> dict[str, Any]:
        found = {key: manifest[key] for key in ("preset", "seed", "written_by", "format_version", "stages")}
        for side in _SIDES:
            words = Vocabulary.from_tensors(part(tensors, side))
            commonest = [words.words[word] for word in words.commonest(8)]
            found[side] = {"words": len(words), "tokens": int(words.counts.sum()), "commonest": commonest}
        if vae := found["stages"].get("vae"):
            found["stages"]["vae"] = flattened({k: v for k, v in vae.items() if v or k not in _VAE_PARTS})
        fewest = min(found[side]["words"] for side in _SIDES)
        decoder = default_decoder(manifest["decoder"], _tuned_on_gold(manifest), found["stages"], fewest)
        origin, size = asdict(validated(Origin, manifest["corpus"])), sum(a.nbytes for a in tensors.values())
        return found | {"corpus": origin, "default_decoder": decoder, "bytes": size}

    return _read(folder, facts)


def _read[Result](folder: PathLike, use: Callable[[dict[str, Any], Tensors], Result]) -> Result:
    path, weights = Path(folder), None
    if path.is_file():
        with path.open("rb") as stream:
            if stream.read(len(_OPENING)) != _OPENING:
                raise VaealignError(
                    f"{folder} is not a vaealign model; train one, as other tools' cannot be read"
                )
            text, weights = _OPENING + stream.readline(), stream.read()
    elif (path / MANIFEST).is_file():
        text = (path / MANIFEST).read_bytes()
    else:
        raise VaealignError(
            f"no model in {folder}; train one with 'vaealign train', or name its folder with -m"
        )
    try:
        manifest = json.loads(text)
        if (version := manifest["format_version"]) > FORMAT_VERSION:
            raise VaealignError(
                f"the model in {folder} has format {version}, newer than the {FORMAT_VERSION} "
                f"that vaealign {__version__} reads; upgrade vaealign"
            )
        if version not in range(1, FORMAT_VERSION + 1):
            raise ValueError(f"there is no format {version}")
        if weights is None:
            weights = (path / _weights_name(manifest)).read_bytes()
        if _checksum(manifest, weights) != manifest["sha256"]:
            raise ValueError("its settings or weights do not match their checksum")
        return use(manifest, migrate(manifest, safetensors.numpy.load(weights)))
    except (FileNotFoundError, *_DAMAGE) as error:
        if isinstance(error, FileNotFoundError) and (path / MANIFEST).read_bytes() != text:
            return _read(folder, use)  # a training has just replaced it
        cause = f"{MANIFEST}: {error}" if isinstance(error, json.JSONDecodeError) else str(error)
        cause = f"{cause} is missing" if isinstance(error, KeyError) else cause
        raise VaealignError(
            f"the model in {folder} is damaged ({cause}); restore it or train again"
        ) from error


def _assemble(manifest: dict[str, Any], tensors: Tensors) -> Model:
    source, target = (Vocabulary.from_tensors(part(tensors, side)) for side in _SIDES)
    stored = {name: manifest["stages"][name] for name in STAGES if name in manifest["stages"]}
    stages = {name: load_stage(name, stored[name], (source, target), part(tensors, name)) for name in stored}
    if not stages.keys() - {"encoder"}:
        raise ValueError("it has no trained stage")
    loglinear = None
    if "loglinear" in manifest["stages"]:
        loglinear = LogLinear.from_stored(manifest["stages"]["loglinear"], part(tensors, "loglinear"))
    check_choice("its decoder", decoder := manifest["decoder"], ("posterior", *UNDIRECTED))
    origin = validated(Origin, manifest["corpus"])
    scorer = LinkScorer.from_tensors(arrays) if (arrays := part(tensors, "scorer")) else None
    neighbours = tensors.get("neighbours.source"), tensors.get("neighbours.target")
    for table, words in zip(neighbours, (source, target)):
        if table is not None and table.shape != (len(words) + 1, NEIGHBOUR_NUMBERS):
            raise ValueError("its neighbours do not fit its vocabularies")
    trained = manifest["preset"], manifest["seed"], origin, source, target, stages
    model = Model(*trained, decoder, scorer, neighbours, loglinear)
    if (scorer and scorer.with_encoder) or (model.tuned_with_encoder and not model.encoder):
        raise ValueError("its link scorer needs an encoder")
    return model


def _tuned_on_gold(manifest: dict[str, Any]) -> bool:
    return bool(manifest["stages"].get("loglinear", {}).get("tuned_on_gold"))


def _checksum(manifest: dict[str, Any], weights: bytes) -> str:
    """Cover the weights and the whole manifest, or up to format 4, its stages."""
    rest = {key: value for key, value in manifest.items() if key not in ("weights", "sha256")}
    covered = manifest["stages"] if manifest["format_version"] <= 4 else rest
    digest = hashlib.sha256(json.dumps(covered, sort_keys=True).encode())
    digest.update(weights)
    return digest.hexdigest()


def _weights_name(manifest: dict[str, Any]) -> str:
    """Return the weights' file name, checked to be a model's own, since saving deletes that file."""
    if not WEIGHTS.fullmatch(manifest["weights"]):
        raise ValueError(f"{MANIFEST} does not name a weights file")
    return str(manifest["weights"])


def identity(folder: PathLike) -> str | None:
    """Return the name of the folder's current weights, which any other model would change."""
    try:
        return _weights_name(json.loads(Path(folder, MANIFEST).read_bytes()))
    except (OSError, *_DAMAGE):
        return None
