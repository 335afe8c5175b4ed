"""Made-up text and tiny real models."""

import random

import torch
from transformers import (
    BartConfig,
    BartForConditionalGeneration,
    BertConfig,
    BertForSequenceClassification,
    BertModel,
    LlamaConfig,
    LlamaForCausalLM,
    MBartConfig,
    MBartForConditionalGeneration,
)

from conrpg_models.network.checkpoint import Checkpoint
from conrpg_models.network.vocabulary import train_vocabulary

SLOTS = [
    ["The baker", "A farmer", "Our teacher", "The sailor", "My neighbour", "An old doctor"],
    ["buys", "sells", "carries", "finds", "paints", "repairs", "hides"],
    ["a red", "a small", "the heavy", "some new", "a cheap"],
    ["basket", "ladder", "boat", "lamp", "table", "bicycle"],
    ["today.", "every morning.", "in the village.", "after lunch.", "with care."],
]


def sentences(count, seed=0):
    draw = random.Random(seed)
    return [" ".join(map(draw.choice, SLOTS)) for _ in range(count)]


def documents(count=80):
    return [" ".join(sentences(8, seed)) for seed in range(count)]


def vocabulary():
    return train_vocabulary(sentences(200), 400)


def checkpoint(family="bart", init_std=0.2, seed=0):
    """Large random weights make every input and position matter to the output."""
    config, model = {
        "bart": (BartConfig, BartForConditionalGeneration),
        "mbart": (MBartConfig, MBartForConditionalGeneration),
    }[family]
    words = vocabulary()
    sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 64}
    torch.manual_seed(seed)
    built = model(
        config(
            vocab_size=words.size,
            d_model=32,
            max_position_embeddings=128,
            init_std=init_std,
            scale_embedding=family == "mbart",
            forced_eos_token_id=None,
            decoder_start_token_id=words.end,
            **{f"{stack}_{k}": v for stack in ("encoder", "decoder") for k, v in sizes.items()},
        )
    )
    return Checkpoint(built, words)


CHAT_TEMPLATE = "{% for turn in messages %}<s>{{ turn.content }}</s>{% endfor %}<s>"


def save_chat_model(folder, template=CHAT_TEMPLATE):
    words = vocabulary()
    config = LlamaConfig(
        vocab_size=words.size,
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        intermediate_size=64,
        initializer_range=0.3,
    )
    torch.manual_seed(0)
    model = LlamaForCausalLM(config)
    # Answers then end soon, and at different steps.
    model.lm_head.weight.data[: len(words.special)] *= 2
    model.save_pretrained(folder / "chat")
    words.tokenizer.chat_template = template
    words.tokenizer.save_pretrained(folder / "chat")
    return str(folder / "chat")


def gate_settings(folder):
    """Gates with tiny models, which let every score through."""
    embedding, entailment = save_gate_models(folder)
    return {
        "enabled": True,
        "embedding_model": embedding,
        "entailment_model": entailment,
        "grammar_model": save_chat_model(folder),
        "min_similarity": -1,
        "min_coverage": -1,
        "min_entailment": 0,
        "min_grammar": -1000,
    }


def save_gate_models(folder):
    """Returns the folders of an embedding model and an entailment model."""
    words = vocabulary()
    config = BertConfig(
        vocab_size=words.size,
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=64,
        initializer_range=0.3,
        pad_token_id=words.tokenizer.pad_token_id,
        id2label={0: "neutral", 1: "ENTAILMENT"},
    )
    torch.manual_seed(0)
    for name, model in (("embedding", BertModel), ("entailment", BertForSequenceClassification)):
        model(config).save_pretrained(folder / name)
        words.tokenizer.save_pretrained(folder / name)
    return str(folder / "embedding"), str(folder / "entailment")
