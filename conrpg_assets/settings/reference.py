"""Prints the table in docs/settings.md."""

import json

from conrpg_assets.settings.schema import Settings, leaves


def reference_table() -> str:
    rows = [
        f"| `{name}` | `{json.dumps(value)}` | {field.metadata['description']} |"
        for name, field, value in leaves(Settings())
    ]
    return "\n".join(["| setting | default | meaning |", "|---|---|---|", *rows])


if __name__ == "__main__":
    print(reference_table())
