"""What `conrpg run` prints when it ends."""

import shlex

from conrpg_assets.cli.terminal import clock, plain, print_table
from conrpg_assets.sharing.digests import evaluation_rows, funnel_rows
from conrpg_assets.store.corpus import Corpus, Output
from conrpg_assets.store.tables import connect

_SHOWN = 5


def print_summary(corpus: Corpus, cached: dict[str, bool], verdict: str | None) -> None:
    outputs = {name: one for asset in cached for name, one in corpus.require(asset).items()}
    print_table(
        ["asset", "time", "notes"],
        [(asset, *_time_and_notes(outputs[asset], reused)) for asset, reused in cached.items()],
    )
    with connect(outputs) as database:
        print("\nFunnel")
        print_table(["asset", "kept", "dropped"], funnel_rows(database))
        if "selected_pairs" in outputs:
            print("\nSelected pairs, at random")
            sample = "SELECT sentence_a, sentence_b FROM selected_pairs ORDER BY pair_key"
            _print_pairs(database.sql(sample).limit(_SHOWN).fetchall())
        if "evaluation" in outputs:
            held_out = "SELECT source, output FROM evaluation_rows WHERE set = 'held_out'"
            tried = database.sql(held_out).fetchall() if outputs["evaluation"].parts() else []
            made = [row for row in tried if row[1]]
            print(f"\nSentences kept out of training: {len(made)} of {len(tried)} got a paraphrase")
            _print_pairs(made[:_SHOWN])
            _print_evaluation(outputs["evaluation"])

    print(f"\nTables: {corpus.database}")
    if "paraphrase_model" in outputs:
        print(f"Model:  {corpus.model}")
        if verdict:
            print(f"        {verdict.capitalize()}.")
        which = f"--name {corpus.name}"
        if "finetuned_model" in outputs and outputs["finetuned_model"].model.exists():
            print(f"Tuned:  {corpus.finetuned}")
            which = f"--model {shlex.quote(str(corpus.finetuned))}"
        print(f'Next:   conrpg paraphrase {which} "How can we solve this problem?"')
    else:
        print(f"Next:   conrpg run --name {corpus.name}")


def _print_evaluation(output: Output) -> None:
    print(f"\nEvaluation of {output.manifest['notes']['model']}, with 95% intervals")
    print_table(["set", "metric", "model", "copying"], evaluation_rows(output))


def _time_and_notes(output: Output, reused: bool) -> tuple[str, str]:
    metrics, notes = output.manifest["metrics"], []
    if "final_validation_loss" in metrics:
        notes.append(f"validation loss {metrics['final_validation_loss']:.2f}")
    if "best_step" in metrics:
        chosen = f"rate {metrics['learning_rate']:g}, batch {metrics['batch_tokens']}"
        notes.append(f"{chosen}, step {metrics['best_step']} of {metrics['steps']}")
    if "held_out_accuracy" in metrics:
        accuracy, count = metrics["held_out_accuracy"], metrics["held_out_triples"]
        notes.append(f"{accuracy:.0%} of {count} held-out triples")
    if labels := output.manifest["notes"].get("labels"):
        notes.append(labels)
    if base := output.manifest["notes"].get("borrowed_from"):
        notes.append(f"from {base}")
    return "cached" if reused else clock(metrics["seconds"]), ", ".join(notes)


def _print_pairs(pairs: list[tuple[str, ...]]) -> None:
    for first, second in pairs:
        print(f"  {plain(first)}\n    -> {plain(second)}")
