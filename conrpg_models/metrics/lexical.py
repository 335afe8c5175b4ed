"""BLEU, iBLEU (Eq. 6) and ROUGE, from 0 to 100, by the recipe that reproduces Table 1."""

from collections.abc import Sequence

import numpy as np
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu
from rouge_score.rouge_scorer import RougeScorer
from rouge_score.tokenizers import DefaultTokenizer
from sacrebleu import BLEU

from conrpg_models.metrics.protocol import tokens

# The paper states 0.8, but its figures have 0.9.
ALPHAS = {"ibleu": 0.9, "ibleu_08": 0.8}
# Left to make its own tokenizer, it logs, which sets up the root logger.
_ROUGE = RougeScorer(["rouge1", "rouge2"], tokenizer=DefaultTokenizer(use_stemmer=True))
_SACREBLEU = BLEU(tokenize="none", effective_order=True)


def bleu(output: str, references: Sequence[str]) -> float:
    smoothing = SmoothingFunction().method1
    split = list(map(tokens, references))
    return 100.0 * sentence_bleu(split, tokens(output), smoothing_function=smoothing)


def ibleu(reference_bleu: float, self_bleu: float, alpha: float = ALPHAS["ibleu"]) -> float:
    return alpha * reference_bleu - (1 - alpha) * self_bleu


def lexical_scores(source: str, output: str, references: Sequence[str]) -> dict[str, float]:
    """ROUGE is stemmed recall, against the reference that matches best."""
    own = bleu(output, [source])
    if not references:
        return {"self_bleu": own}
    against, rouge = bleu(output, references), _ROUGE.score_multi(references, output)
    return {
        **{name: ibleu(against, own, alpha) for name, alpha in ALPHAS.items()},
        "bleu": against,
        "self_bleu": own,
        **{name: 100.0 * score.recall for name, score in rouge.items()},
    }


def sacrebleu_counts(output: str, references: Sequence[str]) -> list[int]:
    """What one row adds to the corpus's BLEU, so that rows can be resampled."""
    first, *others = (" ".join(tokens(text)) for text in (output, *references))
    score = _SACREBLEU.sentence_score(first, others)
    return [score.sys_len, score.ref_len, *score.counts, *score.totals]


def corpus_sacrebleu(counts: np.ndarray) -> float:
    length, reference_length, *grams = counts.sum(0).tolist()
    return BLEU.compute_bleu(grams[:4], grams[4:], length, reference_length, "exp").score
