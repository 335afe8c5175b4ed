"""Text to token ids and back."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from conrpg_models.network.hub import load_pretrained


class Vocabulary:
    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        # A private copy, so that these switches are not saved with a model.
        self._backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        self._backend.no_padding()
        self._backend.no_truncation()
        # "</s>" or "<mask>" in a user's text stays text.
        self._backend.encode_special_tokens = True
        self.end: int = tokenizer.eos_token_id
        self.gap: int = tokenizer.mask_token_id
        added = self._backend.get_added_tokens_decoder()
        self.marks = {token.content: index for index, token in added.items() if token.special}
        self.special = set(self.marks.values())
        self.size: int = self._backend.get_vocab_size()
        framed = self._backend.encode("a")
        first = framed.special_tokens_mask.index(0)
        self.prefix: list[int] = framed.ids[:first]
        self.suffix: list[int] = framed.ids[first + framed.special_tokens_mask.count(0) :]

    @classmethod
    def load(cls, name: str | Path) -> "Vocabulary":
        return cls(load_pretrained(AutoTokenizer, name))

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        batch = self._backend.encode_batch_fast(list(texts), add_special_tokens=False)
        return [encoding.ids for encoding in batch]

    def encode_with_offsets(
        self, texts: Sequence[str]
    ) -> list[tuple[list[int], list[tuple[int, int]]]]:
        batch = self._backend.encode_batch(list(texts), add_special_tokens=False)
        return [(encoding.ids, encoding.offsets) for encoding in batch]

    def other_forms(self, texts: Sequence[str]) -> list[list[int]]:
        """The tokens that each text's words have at the start of a sentence, or away from it."""
        return self.encode([f" {t} {t.lower()} {t.title()}" + _as_first_words(t) for t in texts])

    def decode(self, rows: Sequence[Sequence[int]]) -> list[str]:
        return [text.strip() for text in self._backend.decode_batch([list(row) for row in rows])]

    def frame(self, tokens: Sequence[int]) -> list[int]:
        """Adds the tokens that the model expects around a source."""
        return [*self.prefix, *tokens, *self.suffix]


def _as_first_words(text: str) -> str:
    return "".join(f"\n{word[0].upper()}{word[1:]}" for word in text.split())


def train_vocabulary(texts: Iterable[str], size: int) -> Vocabulary:
    """Byte-level BPE with BART's special tokens, so no character is lost."""
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=size,
        special_tokens=["<s>", "<pad>", "</s>", "<mask>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    backend.train_from_iterator(texts, trainer)
    backend.post_processor = processors.RobertaProcessing(
        ("</s>", 2), ("<s>", 0), add_prefix_space=False
    )
    return Vocabulary(
        PreTrainedTokenizerFast(
            tokenizer_object=backend,
            bos_token="<s>",
            pad_token="<pad>",
            eos_token="</s>",
            mask_token="<mask>",
            model_input_names=["input_ids", "attention_mask"],
        )
    )
