"""MLflow's model registry: a corpus's versions, and which of them is the champion."""

from importlib.metadata import version as installed
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import conrpg_models
from conrpg_assets.orchestration.experiment import open_experiment
from conrpg_assets.store.corpus import Corpus, Output, key_of

CHAMPION = "champion"
# What follows the corpus's name.
SUFFIXES = {"paraphrase_model": "", "finetuned_model": "-finetuned"}
# The model carries its own code, so that nothing installs a package called conrpg by name.
_REQUIREMENTS = ("markdown-it-py", "numpy", "safetensors", "sentencex", "torch", "transformers")


class Registry:
    def __init__(self, corpus: Corpus, asset: str = "paraphrase_model") -> None:
        self._client, _ = open_experiment()
        self._corpus, self._asset = corpus, asset
        self.name = f"conrpg-{corpus.name}{SUFFIXES[asset]}"

    def versions(self) -> dict[str, Any]:
        """By their outputs' keys."""
        found = self._client.search_model_versions(f"name = '{self.name}'")
        return {one.tags["key"]: one for one in found if "key" in one.tags}

    def register(self, run_id: str, model: Output) -> Any:
        """This model's version, which is added only once."""
        if known := self.versions().get(model.key):
            return known
        if not self._registered():
            self._client.create_registered_model(self.name)
        with TemporaryDirectory() as folder:
            _describe_as_pyfunc(Path(folder))
            self._client.log_artifacts(run_id, folder, "model")
        self._client.log_artifacts(run_id, str(model.model), "model")
        source = f"{self._client.get_run(run_id).info.artifact_uri}/model"
        return self._client.create_model_version(self.name, source, run_id, {"key": model.key})

    def champion(self) -> Any:
        """None if no version has the alias."""
        number = next((one.aliases.get(CHAMPION) for one in self._registered()), None)
        return number and self._client.get_model_version(self.name, number)

    def crown(self, version: Any) -> None:
        self._client.set_registered_model_alias(self.name, CHAMPION, version.version)

    def tag(self, version: Any, name: str, value: str) -> None:
        self._client.set_model_version_tag(self.name, version.version, name, value)

    def output(self, version: Any) -> Output:
        """Where the version's model is in the corpus's folder; it is fetched if it is missing."""
        output = self._corpus.output(self._asset, version.tags.get("key") or key_of(version.source))
        if not output.model.exists():
            output.folder.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=output.folder) as scratch:
                fetched = self._client.download_artifacts(version.run_id, "model", scratch)
                Path(fetched).rename(output.model)
        return output

    def _registered(self) -> list[Any]:
        return list(self._client.search_registered_models(f"name = '{self.name}'"))


def _describe_as_pyfunc(folder: Path) -> None:
    from mlflow import pyfunc
    from mlflow.models import ModelSignature
    from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

    from conrpg_models.serving import PARAMETERS

    kinds = {int: "long", float: "double", str: "string"}
    parameters = [ParamSpec(name, kinds[type(value)], value) for name, value in PARAMETERS.items()]
    pyfunc.save_model(
        str(folder),
        loader_module="conrpg_models.serving",
        code_paths=conrpg_models.__path__,
        pip_requirements=[f"{name}=={installed(name).partition('+')[0]}" for name in _REQUIREMENTS],
        signature=ModelSignature(Schema([ColSpec("string")]), params=ParamSchema(parameters)),
    )
