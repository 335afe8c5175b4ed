"""Every setting, described once. The command, the launchpad and the docs derive from this."""

import re
from collections.abc import Iterator
from dataclasses import Field, dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any, Literal, get_args

from conrpg_assets.readers.layout import Layout
from conrpg_models.options import (
    SHORTLIST,
    Backbone,
    Compute,
    Decoding,
    Gates,
    Training,
    Window,
    setting,
)

# The paper's eight features, each with the sign that the paper expects of its weight.
PAPER_FEATURES = {
    "context_l2r": -1,
    "context_r2l": -1,
    "context_left": -1,
    "context_right": -1,
    "lexical_diversity": 1,
    "syntactic_diversity": 1,
    "generation_ab": 1,
    "generation_ba": 1,
}
# Each names a model on the Hugging Face Hub, or a folder.
MODEL_SETTINGS = (
    "backbone.checkpoint",
    "teacher.model",
    "gates.embedding_model",
    "gates.entailment_model",
    "gates.grammar_model",
    "evaluation.judge",
    "evaluation.bert_score_model",
    "baselines.chat_model",
    "baselines.translation.there",
    "baselines.translation.back",
)
# Each names one file of paraphrases, or a list of them.
PAIR_FILE_SETTINGS = (
    "finetuning.pairs",
    "finetuning.valid",
    "evaluation.files",
    "evaluation.valid",
)
# Each lists functions, as FILE.py:NAME.
FUNCTION_SETTINGS = ("ranking.scorers", "ranking.gates")
AddedFeature = Literal["similarity", "entailment", "fluency"]
_FUNCTION = re.compile(r".+\.py:([^\W\d]\w*)")
_PAIR_COLUMNS = {
    *PAPER_FEATURES,
    *get_args(AddedFeature),
    *("context_id", "pair_key", "sentence_a", "sentence_b", "source", "source_a", "source_b"),
    *("score", "overlap", "coverage", "grammar", "outcome", "corpus", "from_corpus"),
}


def public_name(model: str) -> str:
    """A card may be shared, so it names a local folder without its path."""
    return Path(model).name if Path(model).is_absolute() else model


def column_of(function: str) -> str:
    if not (match := _FUNCTION.fullmatch(function)):
        raise ValueError(f"name a function as FILE.py:NAME, not {function!r}")
    return match[1].lower()


@dataclass(frozen=True)
class Ingest:
    text_field: str = setting("text", "The field or column that holds a document's text.")
    layout: Layout = setting("auto", "Of text files: running, sentence_a_line or document_a_line.")
    max_bad_share: float = setting(0.05, "Most records that may be unreadable.", ge=0, le=1)
    language: str = setting("en", "Language code, for splitting sentences and for web text.")
    validation_share: float = setting(0.02, "Share of documents kept out of training.", gt=0, lt=1)


@dataclass(frozen=True)
class Sampling:
    min_words: int = setting(5, "Fewest words in a sentence whose context is drawn.", ge=1)
    max_words: int = setting(18, "Most words in a sentence whose context is drawn.", ge=1)
    question_weight: float = setting(3.0, "How many times likelier a question is drawn.", gt=0)
    fragment_weight: float = setting(0.05, "The same, for text with no closing mark.", gt=0)
    restated_weight: float = setting(
        150.0, "The same, for a sentence whose words all recur in its neighbours.", gt=0
    )
    name_weight: float = setting(1.0, "The same, for each name, number or quotation in it.", gt=0)

    def __post_init__(self) -> None:
        if self.min_words > self.max_words:
            raise ValueError("min_words must not exceed max_words")


@dataclass(frozen=True)
class ContextLMSettings:
    window: Window = Window()
    left_to_right_share: float = setting(
        0.79, "Share of examples for that objective; the other three split the rest.", gt=0, le=1
    )
    training: Training = Training(examples=2000, batch_tokens=1400)


@dataclass(frozen=True)
class Candidates:
    contexts: int = setting(1400, "Most contexts to decode.", ge=1)
    shard_size: int = setting(200, "Contexts in a shard, the unit of resuming.", ge=1)
    decoding: Decoding = Decoding()
    shortlist: int = setting(
        SHORTLIST, "Decode over this many frequent tokens plus the context's own; 0: all.", ge=0
    )
    include_original: bool = setting(True, "Count the corpus's own sentence as a candidate.")
    drop_repetitive: bool = setting(True, "Drop decoded sentences that repeat themselves.")


@dataclass(frozen=True)
class Teacher:
    model: str | None = setting(
        "HuggingFaceTB/SmolLM2-1.7B-Instruct", "Chat model that rewrites sentences; null: none."
    )
    sentences: int = setting(4000, "Most sentences that it rewrites.", ge=1)
    shard_size: int = setting(500, "Sentences in a shard, the unit of resuming.", ge=1)
    copy_penalty: float = setting(1.0, "Taken from the logit of each of the input's words.", ge=0)
    # It is slow, and names and numbers teach no rewording.
    sampling: Sampling = Sampling(5, 24, 1.0, 0.05, 1.0, 0.5)


@dataclass(frozen=True)
class Distillation:
    sentences: int = setting(400, "Most sentences that the seed model rewrites; 0: none.", ge=0)
    adapt_sentences: int = setting(4000, "The same, in a run with `adapt`.", ge=1)
    shard_size: int = setting(200, "Sentences in a shard, the unit of resuming.", ge=1)
    beams: int = setting(4, "Beam width, and most rewrites of each sentence.", ge=1, le=64)
    push: float = setting(3.0, "How hard it is steered away from the input's words.", ge=0)
    min_confidence: float = setting(
        0.3, "Lowest estimated chance that a rewrite's edits are all sound.", ge=0, le=1
    )
    sampling: Sampling = Sampling(3, 30, 1.0, 0.2, 1.0, 0.7)
    training: Training = Training(
        examples=4500, batch_tokens=900, learning_rate=2e-4, frozen_layers=0
    )


@dataclass(frozen=True)
class Ranking:
    preferences: str | None = setting(
        None, "Your table of triples, with the columns sentence, better and worse."
    )
    labeller: Literal["models", "lexical"] = setting(
        "models", "What labels this run's triples when you give none."
    )
    triples: int = setting(2000, "Most triples to draw from this run.", ge=1)
    added_features: tuple[AddedFeature, ...] = setting(
        ("similarity", "entailment", "fluency"), "Features weighed beside the paper's eight."
    )
    scorers: tuple[str, ...] = setting((), "Your functions, as FILE.py:NAME, that score a pair.")
    gates: tuple[str, ...] = setting((), "Your functions that say if a pair may be selected.")
    weights: dict[str, float] = setting(
        {}, "Weights, by feature, that replace the fitted ones; per standard deviation."
    )

    @property
    def features(self) -> list[str]:
        own = map(column_of, self.scorers)
        return list(dict.fromkeys([*PAPER_FEATURES, *self.added_features, *own]))

    @property
    def weighs_meaning(self) -> bool:
        return bool({"similarity", "entailment"} & {*self.added_features})

    def __post_init__(self) -> None:
        own = list(map(column_of, (*self.scorers, *self.gates)))
        if taken := [name for name in own if name in _PAIR_COLUMNS or own.count(name) > 1]:
            raise ValueError(f"there is a column {taken[0]} already. Rename the function")
        if unknown := sorted(self.weights.keys() - self.features):
            raise ValueError(f"weights names {unknown[0]}; use one of {', '.join(self.features)}")


@dataclass(frozen=True)
class Selection:
    rho: float = setting(3.0, "Pairs kept per drawn context, at most (section 5.3).", gt=0)
    max_pairs: int = setting(4400, "Most pairs kept in all.", ge=1)
    keep_personal_data: bool = setting(
        False, "Train on pairs that hold an e-mail address, or a phone or card number."
    )
    corpora: tuple[str, ...] = setting((), "Other corpora whose selected pairs join these.")


@dataclass(frozen=True)
class Checks:
    min_pairs: int = setting(200, "Fewest selected pairs.", ge=1)
    max_words: int = setting(60, "Most words in a sentence.", ge=1)
    max_length_ratio: float = setting(3.0, "Most words in one side per word of the other.", ge=1)
    min_diversity: float = setting(0.05, "Lowest lexical or syntactic diversity.", ge=0, le=1)
    min_entailment: float = setting(0.5, "Lowest entailment, where gates ran.", ge=0, le=1)
    min_generation: float = setting(-6.0, "Lowest generation score, where they did not.", le=0)
    mostly: float = setting(
        0.95, "Share of pairs that must meet the length, diversity and meaning limits.", gt=0, le=1
    )


@dataclass(frozen=True)
class Finetuning:
    pairs: str | None = setting(None, "Labelled pairs to fine-tune the paraphraser on; null: none.")
    valid: str | None = setting(None, "Validation pairs; null: up to a tenth of `pairs`.")
    validation_rows: int = setting(500, "Most validation rows that are used.", ge=1)
    both_directions: bool = setting(True, "Also train on each pair's mirror image.")
    learning_rates: tuple[float, ...] = setting((5e-5,), "Rates tried beside that of `training`.")
    batch_sizes: tuple[int, ...] = setting((1200,), "The same for its `batch_tokens`.")
    trial_examples: int = setting(1600, "Examples in the trial of one rate and batch size.", ge=1)
    training: Training = Training(
        examples=45_000,
        epochs=4,
        batch_tokens=2400,
        warmup_steps=5,
        frozen_layers=4,
        validation_examples=200,
    )

    def __post_init__(self) -> None:
        if min([1, *self.learning_rates, *self.batch_sizes]) <= 0:
            raise ValueError("learning_rates and batch_sizes must be above 0")


@dataclass(frozen=True)
class Evaluation:
    held_out: int = setting(100, "Most validation sentences of the corpus to score.", ge=0)
    files: tuple[str, ...] = setting((), "Benchmarks to score, and to keep out of training.")
    columns: tuple[str, ...] = setting((), "The two columns of a table of pairs, if unusual.")
    limit: int | None = setting(None, "Score only this many first rows of each file.", ge=1)
    decoding: Literal["default", "benchmark"] = setting(
        "default", "For the files: as `paraphrase` does, or beam search without gates."
    )
    beams: int = setting(8, "Beam width of the benchmark decoding.", ge=1, le=64)
    valid: str | None = setting(None, "Validation pairs to choose the benchmark decoding on.")
    valid_rows: int = setting(500, "Most of their rows that are used.", ge=1)
    model_rows: int = setting(200, "Rows behind each model-based metric; 0: none.", ge=0)
    judge: str | None = setting(
        "facebook/bart-large-mnli", "Entailment model behind the good rate; null: none."
    )
    bert_score_model: str | None = setting(
        "FacebookAI/roberta-large", "BERT-style encoder behind BERT-iBLEU; null: none."
    )
    bert_score_layers: int = setting(17, "The layer whose states BERTScore compares.", ge=1)

    def __post_init__(self) -> None:
        if len(self.columns) not in (0, 2):
            raise ValueError("columns takes two names")


@dataclass(frozen=True)
class Translation:
    there: str | None = setting(None, "Model that translates into the pivot language.")
    back: str | None = setting(None, "Model that translates back.")
    there_prompt: str = setting("", "Put before each of the first model's inputs.")
    back_prompt: str = setting("", "Put before each of the second model's inputs.")


@dataclass(frozen=True)
class Baselines:
    sentences: int = setting(4000, "Corpus sentences that a trained baseline learns from.", ge=1)
    translation: Translation = Translation()
    chat_model: str = setting("HuggingFaceTB/SmolLM2-1.7B-Instruct", "The prompted baseline.")


@dataclass(frozen=True)
class Settings:
    seed: int = setting(0, "Seeds every draw and all training.", ge=0, le=2**31)
    adapt: str | None = setting(
        None, "A trained corpus whose model is adapted to this text by self-distillation alone."
    )
    reuse: str | None = setting(
        None, "A corpus, or `self`, whose context LM and generation scorer are kept as they are."
    )
    toward: str | None = setting(
        None, "One of your scorers. Each pair is then learned only in the direction it favours."
    )
    controls: bool = setting(True, "Teach the paraphraser the levels of `wording` and `order`.")
    compute: Compute = Compute()
    ingest: Ingest = Ingest()
    sampling: Sampling = Sampling()
    backbone: Backbone = Backbone()
    context_lm: ContextLMSettings = ContextLMSettings()
    candidates: Candidates = Candidates()
    teacher: Teacher = Teacher()
    generation_scorer: Training = Training(examples=800, batch_tokens=800)
    gates: Gates = Gates()
    distillation: Distillation = Distillation()
    ranking: Ranking = Ranking()
    selection: Selection = Selection()
    checks: Checks = Checks()
    paraphrase_model: Training = Training(
        examples=8800, batch_tokens=900, learning_rate=1.5e-4, frozen_layers=4
    )
    finetuning: Finetuning = Finetuning()
    evaluation: Evaluation = Evaluation()
    baselines: Baselines = Baselines()

    def __post_init__(self) -> None:
        if self.adapt and not self.distillation.sentences:
            raise ValueError("adapt needs self-distillation. Raise distillation.sentences")
        if self.adapt and self.reuse:
            raise ValueError("adapt reuses the other corpus's models already. Leave out reuse")
        if self.toward and self.toward.lower() not in map(column_of, self.ranking.scorers):
            raise ValueError(f"toward names {self.toward}, which is not in ranking.scorers")
        if not self.gates.enabled and self.ranking.weighs_meaning:
            raise ValueError(
                "similarity and entailment come from the gates. With gates.enabled=false, "
                "also set ranking.added_features=[]"
            )


def leaves(section: Any, prefix: str = "") -> Iterator[tuple[str, Field[Any], Any]]:
    """(dotted name, field, value) for every setting."""
    for field in fields(section):
        value = getattr(section, field.name)
        if is_dataclass(value):
            yield from leaves(value, f"{prefix}{field.name}.")
        else:
            yield prefix + field.name, field, value
