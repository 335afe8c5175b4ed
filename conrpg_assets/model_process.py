from huggingface_hub.constants import HF_HUB_DISABLE_PROGRESS_BARS
from huggingface_hub.utils import enable_progress_bars
from transformers.utils import logging

from conrpg_models.network.runtime import keep_freed_memory


def prepare_for_models() -> None:
    """Process-wide switches, which `conrpg_models` as a library leaves to its caller."""
    keep_freed_memory()
    # No bars for loading and saving weights, which take a moment; downloads keep theirs.
    if HF_HUB_DISABLE_PROGRESS_BARS is None:
        logging.disable_progress_bar()
        enable_progress_bars()
