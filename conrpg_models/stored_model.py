"""A paraphrase model's folder: a Hugging Face checkpoint, and how to decode and gate with it."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from conrpg_models.errors import ConRPGError
from conrpg_models.network.checkpoint import Checkpoint
from conrpg_models.options import BeamChoice, Gates
from conrpg_models.swaps import Swaps

_SETTINGS_FILE = "conrpg.json"
_FORMAT = 2


@dataclass(frozen=True)
class StoredModel:
    checkpoint: Checkpoint
    gates: Gates
    cut_at_limit: bool = False
    shortlist: list[int] | None = None  # what it may write beside its input's own words; None: all
    swaps: Swaps = field(default_factory=dict)
    beam_choice: BeamChoice | None = None  # what fine-tuning found best for benchmark decoding

    @classmethod
    def load(cls, path: str | Path) -> "StoredModel":
        try:
            stored = json.loads((Path(path) / _SETTINGS_FILE).read_text())
        except (OSError, ValueError) as error:
            raise ConRPGError(
                f"{path} is not a ConRPG model: it has no readable {_SETTINGS_FILE}."
            ) from error
        if stored["format"] > _FORMAT:
            raise ConRPGError(f"{path} was written by a newer ConRPG. Upgrade to use it.")
        if stored["format"] == 1:
            stored = _from_format_1(stored)
        rest = stored["cut_at_limit"], stored["shortlist"], stored["swaps"]
        choice = BeamChoice(**stored["beam_choice"]) if stored.get("beam_choice") else None
        return cls(Checkpoint.load(path), Gates(**stored["gates"]), *rest, choice)

    def save(self, folder: Path) -> None:
        self.checkpoint.save(folder)
        stored = {
            "format": _FORMAT,
            "gates": asdict(self.gates),
            "cut_at_limit": self.cut_at_limit,
            "shortlist": self.shortlist,
            "swaps": self.swaps,
            "beam_choice": self.beam_choice and asdict(self.beam_choice),
        }
        (folder / _SETTINGS_FILE).write_text(json.dumps(stored))


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """It named no grammar model, and must open where none can be downloaded."""
    gates = {**stored["gates"], "grammar_model": None}
    return {**stored, "gates": gates, "shortlist": None, "swaps": {}}
