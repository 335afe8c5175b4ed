from pathlib import Path
from typing import Any

from conrpg_models.errors import ConRPGError


def load_pretrained(auto_class: Any, name: str | Path, **arguments: Any) -> Any:
    """`from_pretrained` that runs no remote code and fails with a plain message."""
    try:
        return auto_class.from_pretrained(str(name), trust_remote_code=False, **arguments)
    except (OSError, ValueError) as error:
        raise ConRPGError(
            f"Cannot load the model {name}: {str(error).splitlines()[0]}\n"
            "Check the name or folder, that it has safetensors weights, and your connection."
        ) from error
