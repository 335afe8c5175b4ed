"""The settings that the models take. The defaults are those of the laptop profile.

These are plain dataclasses so that GPU hosts need no validation library; the pipeline
validates them from each field's metadata.
"""

from dataclasses import dataclass, field
from typing import Any, Literal, get_args

Precision = Literal["float32", "bfloat16", "float16", "int8"]
Level = Literal["low", "medium", "high"]
LEVELS: tuple[Level, ...] = get_args(Level)
Checking = Literal["fast", "standard", "thorough"]
MIN_CONFIDENCE = 0.25
MAX_INPUT_TOKENS = 128
SHORTLIST = 10_000


def setting(default: Any, description: str, **bounds: float) -> Any:
    metadata = {"description": description, **bounds}
    if isinstance(default, dict):
        return field(default_factory=default.copy, metadata=metadata)
    return field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Compute:
    device: Literal["auto", "cpu", "cuda", "mps"] = setting("auto", "Where models run.")
    precision: Literal["auto", "float32", "bfloat16", "float16", "int8"] = setting(
        "auto", "Number format of matrix products; auto picks by what the device supports."
    )
    checkpoint_seconds: float = setting(120.0, "Time between checkpoints of training.", ge=0)
    engine: Literal["local", "ray"] = setting("local", "What runs the shards and the training.")
    address: str | None = setting(None, "A Ray cluster, as HOST:PORT; null: Ray on this machine.")
    workers: int | None = setting(None, "Ray's workers; null: as many as fit.", ge=1)
    threads: int = setting(8, "Most CPUs for a Ray worker that has no GPU.", ge=1)


@dataclass(frozen=True)
class Backbone:
    checkpoint: str | None = setting(
        "facebook/bart-base", "BART-family model to start from (name or folder); null: scratch."
    )
    layers: int = setting(6, "From scratch: encoder layers, and decoder layers.", ge=1)
    heads: int = setting(8, "From scratch: attention heads.", ge=1)
    width: int = setting(512, "From scratch: hidden size.", ge=8)
    feed_forward: int = setting(2048, "From scratch: feed-forward size.", ge=8)
    vocabulary: int = setting(32000, "From scratch: most tokens in the tokenizer.", ge=300)

    def __post_init__(self) -> None:
        if self.width % self.heads:
            raise ValueError("width must be a multiple of heads")


@dataclass(frozen=True)
class Training:
    examples: int = setting(4000, "Most training examples in an epoch.", ge=1)
    epochs: int = setting(1, "Passes over the examples.", ge=1)
    batch_tokens: int = setting(2000, "Source and target tokens in a batch.", ge=16)
    learning_rate: float = setting(1.5e-4, "Adam's peak learning rate.", gt=0)
    beta2: float = setting(0.98, "Adam's second beta; the first is 0.9.", gt=0, lt=1)
    warmup_steps: int = setting(10, "Steps over which the learning rate rises.", ge=0)
    decay: bool = setting(True, "Lower the learning rate linearly to zero.")
    dropout: float = setting(0.0, "Dropout on each layer's output.", ge=0, lt=1)
    train_embeddings: bool = setting(False, "Train the word and token-position embeddings.")
    frozen_layers: int = setting(6, "Lowest encoder layers that are not trained.", ge=0)
    sampled_loss: bool = setting(
        True, "Train on a sample of the rarer output tokens; validation is always exact."
    )
    validation_examples: int = setting(64, "Most examples behind the validation loss.", ge=1)

    def __post_init__(self) -> None:
        if self.train_embeddings and self.frozen_layers:
            raise ValueError("frozen_layers must be 0 when train_embeddings is true")


@dataclass(frozen=True)
class Window:
    tokens: int = setting(48, "Context tokens on each side of the gap.", ge=1, le=800)
    backward_tokens: int = setting(
        8, "Tokens a side that the left- and right-context objectives see.", ge=1, le=800
    )


@dataclass(frozen=True)
class Decoding:
    beams: int = setting(16, "Beam width, and most sentences decoded for an input.", ge=1, le=64)
    gamma: float = setting(2.0, "Penalty per rank among siblings; 0 is plain beam search.", ge=0)
    min_tokens: int = setting(6, "Fewest tokens in a decoded sentence.", ge=1)
    max_tokens: int = setting(24, "Most tokens in a decoded sentence.", ge=2, le=256)
    cut_at_limit: bool = setting(
        False, "End a sentence at max_tokens, not drop it; for models too small to end one."
    )

    def __post_init__(self) -> None:
        if self.min_tokens > self.max_tokens:
            raise ValueError("min_tokens must not exceed max_tokens")


@dataclass(frozen=True)
class BeamChoice:
    """What benchmark decoding adds to a beam's log-probability. Chosen on Quora's validation."""

    closeness: float = 10  # times its overlap with the input
    consensus: float = 0  # times its mean overlap with all the beams


@dataclass(frozen=True)
class Gates:
    enabled: bool = setting(True, "Reject pairs that fail a gate before they are scored.")
    max_overlap: float = setting(0.75, "Highest share of shared word bigrams.", ge=0, le=1)
    max_phrase_overlap: float = setting(
        0.58, "Highest share of shared runs of one to four words, much like BLEU.", ge=0, le=1
    )
    embedding_model: str = setting(
        "sentence-transformers/all-MiniLM-L6-v2", "Mean-pooled encoder behind `similarity`."
    )
    min_similarity: float = setting(0.6, "Lowest cosine between the embeddings.", ge=-1, le=1)
    min_coverage: float = setting(
        0.1, "Lowest cosine between a dropped or added word and its stand-in.", ge=-1, le=1
    )
    entailment_model: str = setting(
        "cross-encoder/nli-deberta-v3-xsmall", "Classifier behind `entailment`."
    )
    min_entailment: float = setting(0.85, "Lowest entailment, in each direction.", ge=0, le=1)
    grammar_model: str | None = setting(
        "HuggingFaceTB/SmolLM2-135M", "Language model behind `grammar`; null: no such gate."
    )
    min_grammar: float = setting(-6.0, "Lowest `grammar` score.")
    tries: int = setting(6, "Most pairs of one context that are tested for entailment.", ge=1)
