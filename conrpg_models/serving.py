"""The paraphraser as an MLflow pyfunc. MLflow imports this module, and not the reverse."""

from dataclasses import asdict
from threading import Lock
from typing import Any

from conrpg_models.options import MIN_CONFIDENCE
from conrpg_models.paraphraser import Paraphraser

PARAMETERS: dict[str, Any] = {
    "n": 3,
    "wording": "medium",
    "order": "medium",
    "checking": "standard",
    "min_confidence": MIN_CONFIDENCE,
}


class _Served:
    def __init__(self, folder: str) -> None:
        self._paraphraser, self._turn = Paraphraser.load(folder), Lock()

    def predict(self, table: Any, params: dict[str, Any] | None = None) -> list[dict[str, Any]]:
        """A result for each text in the first column of a pandas table."""
        # A server calls from several threads, and a tokenizer serves only one.
        with self._turn:
            results = self._paraphraser.paraphrase(table.iloc[:, 0].tolist(), **params or {})
        return list(map(asdict, results))


def _load_pyfunc(folder: str) -> _Served:
    return _Served(folder)
