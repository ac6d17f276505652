"""Hashes of code and of encoders, which say whether a result still holds."""

import ast
import hashlib
from functools import cache
from pathlib import Path

from pairflow.files import sha256

PACKAGE = Path(__file__).parent

# Editing these cannot change a result: settings are hashed by value, and the rest is plumbing.
NEUTRAL = {
    "pairflow.errors",
    "pairflow.files",
    "pairflow.fingerprints",
    "pairflow.models.progress",
    "pairflow.models.recipes",
    "pairflow.options",
    "pairflow.provenance",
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
    return ascii(_outline(tree)), own


def _is_bare_text(line: ast.stmt) -> bool:
    return isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)


def _outline(part: object) -> object:
    """A tree as nested lists. `ast.dump` and `ast.unparse` differ between versions of Python."""
    if isinstance(part, ast.AST):
        fields = [field for field in ast.iter_fields(part) if field[1] not in (None, [])]
        return [type(part).__name__, *([name, _outline(value)] for name, value in fields)]
    return [_outline(member) for member in part] if isinstance(part, list) else part


def revision_file(encoder: Path) -> Path:
    """Where a download notes its commit. The name holds only while the files are unchanged."""
    files = [path for path in sorted(encoder.glob("[!.]*")) if path.is_file()]
    return encoder / f".files-{hash_text(repr([(path.name, sha256(path)) for path in files]))}"


def encoder_revision(encoder: Path) -> str:
    """The commit of a downloaded encoder, or a hash of the files of any other."""
    note = revision_file(encoder)
    return note.read_text() if note.exists() else note.name.removeprefix(".")
