from contextlib import suppress
from pathlib import Path
from typing import Any

from huggingface_hub import constants, try_to_load_from_cache
from safetensors import SafetensorError
from transformers import AutoTokenizer

from conrpg_models.errors import ConRPGError

_FAULTS = OSError, ValueError, SafetensorError
# Not through the environment, which the hub's client may already have read.
constants.HF_HUB_DISABLE_TELEMETRY = True


def load_pretrained(auto_class: Any, name: str | Path, **arguments: Any) -> Any:
    """`from_pretrained` that runs no remote code, and asks the hub only for what is not cached."""
    arguments["trust_remote_code"] = False
    with suppress(*_FAULTS):
        if not Path(name).is_dir() and (auto_class is not AutoTokenizer or _has_tokenizer(name)):
            return auto_class.from_pretrained(str(name), local_files_only=True, **arguments)
    try:
        return auto_class.from_pretrained(str(name), **arguments)
    except _FAULTS as error:
        raise ConRPGError(
            f"Cannot load the model {name}: {str(error).splitlines()[0]}\n"
            "Check the name or folder, that it has safetensors weights, and your connection."
        ) from error


def _has_tokenizer(name: str | Path) -> bool:
    """From a cache that lacks its files, transformers would silently build an empty one."""
    return isinstance(try_to_load_from_cache(str(name), "tokenizer.json"), str)
