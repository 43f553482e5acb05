import ast

from helpers import ROOT

# From the top. A package may import from its own layer and from those below.
LAYERS = [
    "__init__ __main__ cli",
    "experiment",
    "report",
    "predict",
    "evaluate",
    "systems",
    "train models",
    "features augment align simulate",
    "corpus ratings phonetics",
    "config store jobs",
    "compiled errors wording",
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer.split()}


def imports():
    """Each module's package, with every package of ours that it imports."""
    for path in (ROOT / "earmark").rglob("*.py"):
        package = path.relative_to(ROOT / "earmark").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_bytes())):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            if isinstance(node, ast.ImportFrom):
                assert not node.level, f"{path} has a relative import"
                names = [f"{node.module}.{alias.name}" for alias in node.names]
            for name in names:
                if name.startswith("earmark.") and name != "earmark.__version__":
                    yield path, package, name.split(".")[1]


def test_every_module_has_a_layer_and_imports_point_down():
    modules = {path.stem for path in (ROOT / "earmark").iterdir() if path.suffix == ".py"}
    packages = {path.parent.name for path in (ROOT / "earmark").glob("*/__init__.py")}
    assert modules | packages == set(DEPTH)
    assert not [(path, to) for path, own, to in imports() if DEPTH[to] < DEPTH[own]]


def test_evaluation_knows_no_system():
    assert not [path for path, own, to in imports() if own == "evaluate" and to == "systems"]
