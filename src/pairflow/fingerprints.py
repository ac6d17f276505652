"""Hashes of code and of encoders, which say whether a result still holds."""

import ast
import hashlib
from functools import cache
from pathlib import Path

from pairflow.files import sha256

PACKAGE = Path(__file__).parent
REVISION_FILE = "pairflow-revision.txt"

# Editing these cannot change a result: settings are hashed by value, and the rest is plumbing.
NEUTRAL = {
    "pairflow.errors",
    "pairflow.files",
    "pairflow.fingerprints",
    "pairflow.models.progress",
    "pairflow.models.recipes",
    "pairflow.sources.schema",
    "pairflow.strict",
    "pairflow.study",
}


def hash_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@cache
def code_hash(*modules: str) -> str:
    """Covers `modules` and all that they import from pairflow, but no comment or docstring."""
    found: dict[str, str] = {}
    waiting = set(modules)
    while waiting:
        module = waiting.pop()
        found[module], imports = _read_module(module)
        waiting |= imports - found.keys() - NEUTRAL
    return hash_text(repr(sorted(found.items())))


def _path(module: str) -> Path:
    path = PACKAGE.joinpath(*module.split(".")[1:])
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


@cache
def _read_module(module: str) -> tuple[str, set[str]]:
    tree = ast.parse(_path(module).read_bytes())
    imports: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = module.split(".")[: -node.level] if node.level else []
            parent = ".".join([*package, *filter(None, [node.module])])
            imports.update([parent, *(f"{parent}.{alias.name}" for alias in node.names)])
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [line for line in node.body if not _is_bare_text(line)]
    own = {name for name in imports if name.startswith("pairflow.") and _path(name).exists()}
    return ast.unparse(tree), own


def _is_bare_text(line: ast.stmt) -> bool:
    return isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)


def encoder_revision(folder: Path) -> str:
    """The commit of a downloaded encoder, or a hash of the files of a user's own."""
    if (folder / REVISION_FILE).exists():
        return (folder / REVISION_FILE).read_text()
    files = [path for path in sorted(folder.glob("[!.]*")) if path.is_file()]
    return "files-" + hash_text(repr([(path.name, sha256(path)) for path in files]))
