from pathlib import Path

import pytest

from conrpg_assets.settings.reference import reference_table
from conrpg_assets.settings.request import PROFILES, Request, parse_assignment, read_config
from conrpg_assets.settings.schema import PAPER_FEATURES, Settings, leaves
from conrpg_assets.stages.graph import BASELINES, STAGES
from conrpg_models.errors import ConRPGError


def settings(*assignments, profile="laptop"):
    overrides = {k: v for text in assignments for k, v in parse_assignment(text).items()}
    return Request([], profile, overrides).checked().settings()


@pytest.mark.parametrize("profile", PROFILES)
def test_only_the_laptop_profile_is_the_defaults(profile):
    assert (settings(profile=profile) == Settings()) == (profile == "laptop")


def test_the_paper_profile_follows_section_3():
    paper = settings(profile="paper")
    shape, lm, model = paper.backbone, paper.context_lm, paper.paraphrase_model
    assert shape.checkpoint is None
    assert (shape.layers, shape.heads, shape.width, shape.feed_forward) == (6, 8, 512, 2048)
    assert (lm.window.tokens, lm.window.backward_tokens, lm.left_to_right_share) == (800, 800, 0.25)
    assert (lm.training.learning_rate, lm.training.beta2) == (1e-4, 0.999)
    assert (model.learning_rate, model.beta2, model.warmup_steps) == (1e-4, 0.98, 4000)
    assert paper.generation_scorer.examples == 8_000_000
    assert (paper.selection.rho, paper.selection.max_pairs) == (1, 10_000_000)
    assert paper.ranking.features == list(PAPER_FEATURES)
    assert not paper.gates.enabled


def test_values_are_read_as_people_type_them():
    chosen = settings(
        "paraphrase_model.learning_rate=3e-5",
        "Selection.Rho = 2",
        "ingest.language=no",
        "backbone.checkpoint=null",
        "ranking.weights={fluency: 2}",
        "finetuning.learning_rates=2e-5",
        "finetuning.batch_sizes=null",
    )
    assert chosen.paraphrase_model.learning_rate == 3e-5
    assert (chosen.finetuning.learning_rates, chosen.finetuning.batch_sizes) == ((2e-5,), ())
    assert chosen.selection.rho == 2
    assert chosen.ingest.language == "no"
    assert chosen.backbone.checkpoint is None
    assert chosen.ranking.weights == {"fluency": 2}


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("rho=1", "Did you mean selection.rho"),
        ("selection=1", "Did you mean selection.rho or"),
        ("selection.rho", "name=value"),
        ("selection.rho=many", "Invalid selection.rho.*'many'"),
        ("selection.rho=0", "greater than 0"),
        ("selection.rho=.inf", "finite"),
        ("context_lm.window.tokens=801", "less than or equal to 800"),
        ("ranking.weights.lexical=1", "use one of context_l2r"),
        ("gates.enabled=false", "ranking.added_features"),
    ],
)
def test_a_bad_setting_is_explained(assignment, message):
    with pytest.raises(ConRPGError, match=message):
        settings(assignment)


def test_a_section_left_empty_in_a_file_changes_nothing(tmp_path):
    (tmp_path / "mine.yaml").write_text("gates:\n  # tries: 3\nseed: 4\n", encoding="utf-16")
    assert read_config(tmp_path / "mine.yaml").overrides == {"seed": 4}


def test_a_request_inherits_until_it_names_a_profile():
    earlier = Request(["a.txt"], "demo", {"seed": 1})
    assert Request(overrides={"x": 2}).after(earlier) == Request(
        ["a.txt"], "demo", {"seed": 1, "x": 2}
    )
    assert Request(profile="gpu").after(earlier) == Request(["a.txt"], "gpu")
    assert Request(["b.txt"]).after(Request()).profile == "laptop"


def test_every_setting_that_affects_a_result_is_in_a_key():
    stages = [*STAGES.values(), *BASELINES.values()]
    keyed = {name for stage in stages for name in stage.chosen_settings(Settings())}
    keyed.add("baselines.chat_model")  # nothing of its work is stored
    keyed.add("reuse")  # the model that it names is keyed in its place
    unkeyed = {name.partition(".")[0] for name, *_ in leaves(Settings()) if name not in keyed}
    assert unkeyed == {"compute", "checks"}


def test_the_manual_lists_the_settings_as_they_are():
    manual = (Path(__file__).parents[2] / "docs" / "settings.md").read_text()
    assert reference_table() in manual, "paste in: python -m conrpg_assets.settings.reference"
