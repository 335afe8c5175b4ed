"""The science of ConRPG: models, decoding, scoring, ranking and training."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from conrpg_models.paraphraser import Paraphraser

__all__ = ["Paraphraser"]


def __getattr__(name: str) -> Any:
    # Imported on demand, so that reading settings does not load torch.
    if name == "Paraphraser":
        from conrpg_models.paraphraser import Paraphraser

        return Paraphraser
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
