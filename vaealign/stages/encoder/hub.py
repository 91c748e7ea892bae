"""Finding an encoder's files, in a folder or on the Hugging Face hub, and opening them safely."""

import hashlib
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from vaealign.errors import VaealignError

log = logging.getLogger(__name__)

# Neither code nor pickles are fetched.
_FILES: Any = {"allow_patterns": ["*.json", "*.safetensors", "*.model", "*.txt"], "ignore_patterns": "*/*"}


def open_encoder[Result](name: str, download: bool, use: Callable[[Any, Any, str], Result]) -> Result:
    """Call `use` with the tokenizer, the first half of the network, and their folder.

    `name` is a folder or a model on the hub. Without `download`, that must be in the local cache.
    """
    try:
        import transformers
    except ImportError:
        raise VaealignError(
            f"the encoder {name} needs vaealign's encoder extra, as in pip install '.[encoder]'"
        ) from None

    def attempt(folder: str) -> Result:
        try:
            with _quiet(transformers.logging):
                return use(*_opened(transformers, folder), folder)
        except MemoryError, torch.OutOfMemoryError:
            raise
        except Exception as error:  # transformers has no one class for a model that it cannot use
            cause = str(error).strip().partition("\n")[0]
            raise VaealignError(f"{name} cannot be used as an encoder: {cause}") from error

    if os.path.isdir(name):
        return attempt(name)
    try:
        return attempt(_from_cache(name))
    except VaealignError:
        if not download:
            raise
        return attempt(_downloaded(name))  # the cache may hold only a part, as after a broken download


def checksum(folder: str, pieces: object) -> str:
    """Identify a folder's weights, and by some `pieces` that it made, the tokenizer."""
    digest = hashlib.sha256(repr(pieces).encode())
    for path in sorted(Path(folder).glob("model*.safetensors")):
        with path.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


def _from_cache(name: str) -> str:
    from huggingface_hub import snapshot_download

    try:
        return str(snapshot_download(name, local_files_only=True, **_FILES))
    except Exception:
        raise VaealignError(
            f"the model's encoder, {name}, is not on this machine; "
            "align with --encoder and that name, which may download it, or with --no-encoder"
        ) from None


def _downloaded(name: str) -> str:
    from huggingface_hub import snapshot_download

    log.info("looking for %s on the Hugging Face hub", name)
    try:
        return str(snapshot_download(name, **_FILES))
    except Exception as error:  # the hub's own classes, and those of its HTTP library
        raise VaealignError(
            f"the encoder {name} is no folder, and could not be fetched from the hub ({type(error).__name__})"
        ) from error


def _opened(transformers: Any, folder: str) -> tuple[Any, Any]:
    safely = {"trust_remote_code": False, "local_files_only": True}
    config = transformers.AutoConfig.from_pretrained(folder, **safely)
    if config.is_encoder_decoder:
        raise ValueError(
            f"it is an encoder-decoder model ({config.model_type}); choose a BERT-like one, such as LaBSE"
        )
    config.num_hidden_layers = max(config.num_hidden_layers // 2, 1)
    network, report = transformers.AutoModel.from_pretrained(
        folder, config=config, use_safetensors=True, output_loading_info=True, **safely
    )
    if lacking := [key for key in report["missing_keys"] if "pooler" not in key]:
        raise ValueError(f"its weights lack {min(lacking)}")
    tokenizer = transformers.AutoTokenizer.from_pretrained(
        folder, add_prefix_space=True, split_special_tokens=True, **safely
    )
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise ValueError("its tokenizer's files are missing")
    return tokenizer, network.eval().requires_grad_(False)


@contextmanager
def _quiet(their_logging: Any) -> Iterator[None]:
    """Silence transformers, which would list every layer that is left out."""
    level, bars = their_logging.get_verbosity(), their_logging.is_progress_bar_enabled()
    their_logging.set_verbosity_error()
    their_logging.disable_progress_bar()
    try:
        yield
    finally:
        their_logging.set_verbosity(level)
        if bars:
            their_logging.enable_progress_bar()
