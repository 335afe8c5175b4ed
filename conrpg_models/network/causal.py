"""A left-to-right language model from transformers, in the runtime's number format."""

from typing import Any

import torch
from torch import nn
from transformers import AutoModelForCausalLM, AutoTokenizer

from conrpg_models.network.hub import load_pretrained
from conrpg_models.network.linear import CalibratedInt8Linear
from conrpg_models.network.runtime import Runtime

# Ordinary prose, from which int8 layers learn the size of each input channel.
_CALIBRATION = (
    "The council said on Monday that repairs to the old bridge would cost about $4.5 million, "
    "twice as much as it had expected. Why does bread go stale faster in the fridge? A woman in a "
    "red coat is walking her dog along the beach. Although the species was first described in "
    "1887, little is known about how it feeds. I tried restarting the server, but it didn't help."
)


@torch.inference_mode()
def load_causal(name: str, runtime: Runtime) -> tuple[Any, Any]:
    """The model and its tokenizer."""
    tokenizer = load_pretrained(AutoTokenizer, name)
    # For int8 the stored format is kept until each layer converts, so float32 is never held whole.
    dtype = "auto" if runtime.precision == "int8" else runtime.dtype
    model = load_pretrained(AutoModelForCausalLM, name, use_safetensors=True, dtype=dtype)
    model.to(runtime.device).eval().requires_grad_(False)
    if runtime.precision == "int8":
        _convert_to_int8(model)
        model(**tokenizer(_CALIBRATION, return_tensors="pt"), use_cache=False)
    return model, tokenizer


def _convert_to_int8(module: nn.Module) -> None:
    for name, parameter in module.named_parameters(recurse=False):
        setattr(module, name, nn.Parameter(parameter.float(), requires_grad=False))
    for name, child in module.named_children():
        if isinstance(child, nn.Linear):
            setattr(module, name, CalibratedInt8Linear(child))
        else:
            _convert_to_int8(child)
