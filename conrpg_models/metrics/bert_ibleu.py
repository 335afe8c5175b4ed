"""BERT-iBLEU (Niu et al., 2021): closeness in meaning against distance in words. No references."""

from collections import defaultdict
from collections.abc import Sequence

from bert_score.utils import bert_cos_score_idf
from transformers import AutoModel, AutoTokenizer
from transformers.utils import logging

from conrpg_models.gates.meaning import Pair
from conrpg_models.metrics.lexical import bleu
from conrpg_models.network.hub import load_pretrained
from conrpg_models.network.runtime import Runtime

_BETA = 4.0


def bert_ibleu(bert_score: float, self_bleu: float) -> float:
    """A weighted harmonic mean. All three are from 0 to 100."""
    distance = 100 - self_bleu
    if min(bert_score, distance) <= 0:
        return 0.0
    return (_BETA + 1) / (_BETA / bert_score + 1 / distance)


class BertIBLEU:
    """The model is loaded here, because BERTScorer would accept pickled weights."""

    def __init__(self, name: str, layers: int, runtime: Runtime) -> None:
        self._tokenizer = load_pretrained(
            AutoTokenizer, name, add_prefix_space=True, split_special_tokens=True
        )
        # It would report the checkpoint's unused heads at length.
        verbosity = logging.get_verbosity()
        logging.set_verbosity_error()
        try:
            model = load_pretrained(AutoModel, name, use_safetensors=True)
        finally:
            logging.set_verbosity(verbosity)
        # RoBERTa's first two positions are not for text.
        self._tokenizer.model_max_length = model.config.max_position_embeddings - 2
        model.encoder.layer = model.encoder.layer[:layers]
        self._model, self._device = model.to(runtime.device).eval(), runtime.device

    def bert_scores(self, pairs: Sequence[Pair]) -> list[float]:
        """F1, without IDF weights or rescaling."""
        marks = self._tokenizer("").input_ids
        weights = defaultdict(lambda: 1.0, dict.fromkeys(marks, 0.0))
        sources, outputs = map(list, zip(*pairs, strict=True))
        scores = bert_cos_score_idf(
            self._model, sources, outputs, self._tokenizer, weights, device=self._device
        )
        return list((100 * scores[:, 2]).tolist())

    def __call__(self, pairs: Sequence[Pair]) -> list[float]:
        overlaps = {pair: bleu(pair[1], [pair[0]]) for pair in pairs}
        # A copy scores zero whatever the model says.
        changed = [pair for pair, overlap in overlaps.items() if overlap < 100]
        scores = dict(zip(changed, self.bert_scores(changed) if changed else (), strict=True))
        return [bert_ibleu(scores.get(pair, 0.0), overlaps[pair]) for pair in pairs]
