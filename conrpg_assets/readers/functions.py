"""The user's own scorers and gates, each named as FILE.py:NAME."""

import ast
import hashlib
import runpy
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from conrpg_models.errors import ConRPGError


def _split(function: str) -> tuple[Path, str]:
    file, _, name = function.rpartition(":")
    return Path(file).expanduser().absolute(), name


def with_absolute_path(function: str) -> str:
    return "{}:{}".format(*_split(function))


def function_identity(function: str) -> str:
    """Changes with the file's code, but not with comments or with functions that it never calls."""
    path, name = _split(function)
    try:
        body = ast.parse(path.read_bytes(), path).body
    except (OSError, SyntaxError, ValueError) as error:
        raise ConRPGError(f"Cannot read {function}: {error}") from None
    unused = {node.name for node in body if isinstance(node, ast.FunctionDef)}
    if name not in unused:
        raise ConRPGError(f"{path} has no `def {name}`. It has: {', '.join(sorted(unused))}.")
    called = {name}
    while called:
        unused -= called
        used = [n for n in body if not (isinstance(n, ast.FunctionDef) and n.name in unused)]
        called = unused & {n.id for top in used for n in ast.walk(top) if isinstance(n, ast.Name)}
    return hashlib.sha256(repr([name, *map(ast.dump, used)]).encode()).hexdigest()[:16]


def load_function(function: str) -> Callable[[str, str], Any]:
    path, name = _split(function)
    # As for a script, the modules beside it can be imported.
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        return runpy.run_path(str(path))[name]
    except Exception as error:
        raise ConRPGError(f"{path} failed to load: {error!r}") from None
