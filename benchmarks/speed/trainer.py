"""transformers' Seq2SeqTrainer, with length-grouped batches and the same trainable weights."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import PrinterCallback, Seq2SeqTrainer, Seq2SeqTrainingArguments, TrainerCallback

from benchmarks.harness import now
from conrpg_models.loss import Example
from conrpg_models.network.checkpoint import Checkpoint
from conrpg_models.network.runtime import Runtime
from conrpg_models.options import Training

_IGNORED = -100


def train_with_trainer(
    checkpoint: Checkpoint,
    examples: Sequence[Example],
    options: Training,
    runtime: Runtime,
    batch_size: int,
    folder: Path,
) -> float:
    """Trains in place. Returns real tokens a second after the first step."""
    checkpoint.sentence_positions = None
    checkpoint.unfreeze(options.train_embeddings, options.frozen_layers)
    for module in checkpoint.model.modules():
        if hasattr(module, "dropout"):
            module.dropout = 0.0 if hasattr(module, "q_proj") else options.dropout
        if hasattr(module, "activation_dropout"):
            module.activation_dropout = 0.0
    filler, tokens, times = checkpoint.vocabulary.tokenizer.pad_token_id, [], []

    def collate(rows: list[dict[str, Any]]) -> dict[str, torch.Tensor]:
        tokens.append(sum(len(row["input_ids"]) + len(row["labels"]) for row in rows))
        fillers = {"input_ids": filler, "decoder_input_ids": filler, "labels": _IGNORED}
        batch = {k: pad_sequence([row[k] for row in rows], True, v) for k, v in fillers.items()}
        return {**batch, "attention_mask": batch["input_ids"] != filler}

    class Clock(TrainerCallback):
        def on_step_end(self, arguments: Any, state: Any, *_: Any, **__: Any) -> None:
            if state.global_step in (1, state.max_steps):
                times.append(now())

    arguments = Seq2SeqTrainingArguments(
        str(folder / "trainer"),
        use_cpu=runtime.device.type == "cpu",
        bf16=runtime.dtype == torch.bfloat16,
        per_device_train_batch_size=batch_size,
        train_sampling_strategy="group_by_length",
        num_train_epochs=1,
        learning_rate=options.learning_rate,
        warmup_steps=options.warmup_steps,
        adam_beta2=options.beta2,
        optim="adamw_torch_fused",
        save_strategy="no",
        logging_strategy="no",
        report_to="none",
        disable_tqdm=True,
    )
    trainer = Seq2SeqTrainer(
        checkpoint.model, arguments, collate, list(map(_row, examples)), callbacks=[Clock()]
    )
    trainer.remove_callback(PrinterCallback)
    trainer.train()
    return sum(tokens[1:]) / (times[1] - times[0])


def _row(example: Example) -> dict[str, torch.Tensor]:
    return {
        "input_ids": torch.tensor(example.source.tokens),
        "decoder_input_ids": torch.tensor([*example.start, *example.target[:-1]]),
        "labels": torch.tensor([*[_IGNORED] * (len(example.start) - 1), *example.target]),
    }
