"""A BART-family model with its tokenizer, as stored on disk."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import (
    AutoConfig,
    AutoModelForSeq2SeqLM,
    BartConfig,
    BartForConditionalGeneration,
    GenerationConfig,
)

from conrpg_models.errors import ConRPGError
from conrpg_models.network.hub import load_pretrained
from conrpg_models.network.vocabulary import Vocabulary
from conrpg_models.options import Backbone

_FAMILY = ("bart", "mbart", "plbart")
_SENTENCE_POSITIONS = "sentence_positions.safetensors"


@dataclass
class Checkpoint:
    """Every parameter is frozen until `unfreeze` is called."""

    model: Any
    vocabulary: Vocabulary
    sentence_positions: nn.Embedding | None = None
    # The encoder layers below the point where sentence positions are added.
    sentence_position_layer: int = 0

    def __post_init__(self) -> None:
        self.model.eval().requires_grad_(False)

    @classmethod
    def load(cls, name: str | Path) -> "Checkpoint":
        kind = load_pretrained(AutoConfig, name).model_type
        if kind not in _FAMILY:
            raise ConRPGError(f"{name} is a {kind} model. Name one of: {', '.join(_FAMILY)}.")
        model = load_pretrained(
            AutoModelForSeq2SeqLM, name, use_safetensors=True, dtype=torch.float32
        )
        checkpoint = cls(model, Vocabulary.load(name))
        if (path := Path(name) / _SENTENCE_POSITIONS).exists():
            stored = load_file(path)
            checkpoint.sentence_positions = nn.Embedding.from_pretrained(stored["weight"])
            checkpoint.sentence_position_layer = int(stored["layer"])
        return checkpoint

    @classmethod
    def from_scratch(cls, shape: Backbone, vocabulary: Vocabulary, seed: int) -> "Checkpoint":
        torch.manual_seed(seed)
        sizes: dict[str, Any] = {"vocab_size": vocabulary.size, "d_model": shape.width}
        # The original Transformer's scale. BART's 0.02 is too small for a narrow model to learn.
        sizes["init_std"] = shape.width**-0.5
        for stack in ("encoder", "decoder"):
            sizes[f"{stack}_layers"] = shape.layers
            sizes[f"{stack}_attention_heads"] = shape.heads
            sizes[f"{stack}_ffn_dim"] = shape.feed_forward
        return cls(BartForConditionalGeneration(BartConfig(**sizes)), vocabulary)

    @property
    def start(self) -> list[int]:
        """The tokens that the decoder reads before a sentence."""
        return [self.vocabulary.end, *self.vocabulary.prefix]

    def save(self, folder: Path) -> None:
        # The backbone's own generation settings (blocked trigrams, say) were for another task.
        self.model.generation_config = GenerationConfig(
            decoder_start_token_id=self.start[0],
            forced_bos_token_id=self.start[1] if self.start[1:] else None,
            eos_token_id=self.vocabulary.end,
            pad_token_id=self.vocabulary.tokenizer.pad_token_id,
            num_beams=4,
            max_new_tokens=128,
        )
        self.model.save_pretrained(folder)
        self.vocabulary.tokenizer.save_pretrained(folder)
        if self.sentence_positions is not None:
            layer = torch.tensor(self.sentence_position_layer)
            weight = self.sentence_positions.weight.detach()
            save_file({"weight": weight, "layer": layer}, folder / _SENTENCE_POSITIONS)

    def to(self, device: torch.device) -> None:
        self._modules().to(device)

    def trained_parameters(self) -> dict[str, nn.Parameter]:
        return {name: p for name, p in self._modules().named_parameters() if p.requires_grad}

    def unfreeze(self, embeddings: bool, frozen_layers: int) -> None:
        encoder, decoder = self.model.model.encoder, self.model.model.decoder
        frozen_layers = min(frozen_layers, len(encoder.layers))
        self.model.requires_grad_(embeddings)
        encoder.layers[frozen_layers:].requires_grad_(True)
        decoder.layers.requires_grad_(True)
        if self.sentence_positions is not None:
            # They enter above the frozen layers, which then need no backward pass.
            self.sentence_position_layer = frozen_layers
            self.sentence_positions.requires_grad_(True)

    def add_marks(self, names: list[str], shifts: Tensor) -> None:
        """Adds tokens that can start the decoder in place of its usual one.

        A pretrained decoder leans on that token, so each mark is its embedding plus a row of
        `shifts`, in standard deviations.
        """
        tokenizer = self.vocabulary.tokenizer
        tokenizer.add_tokens(names, special_tokens=True)
        self.vocabulary = Vocabulary(tokenizer)
        size = max(len(tokenizer), self.model.config.vocab_size)
        words = self.model.resize_token_embeddings(size, mean_resizing=False).weight.data
        self.model.requires_grad_(False)
        words[tokenizer.convert_tokens_to_ids(names)] = words[self.start[-1]] + words.std() * shifts

    def ensure_positions(self, count: int) -> None:
        """Lengthens the position tables by repeating their learned rows."""
        have = self.model.config.max_position_embeddings
        if count <= have:
            return
        for stack in (self.model.model.encoder, self.model.model.decoder):
            table = stack.embed_positions
            spare = len(table.weight) - have
            rows = torch.cat([torch.arange(spare), spare + torch.arange(count) % have])
            table.weight = nn.Parameter(table.weight[rows], requires_grad=False)
            table.num_embeddings = len(rows)
        self.model.config.max_position_embeddings = count

    def _modules(self) -> nn.Module:
        return nn.ModuleList(m for m in (self.model, self.sentence_positions) if m is not None)
