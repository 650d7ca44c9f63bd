import ast
from pathlib import Path

import numba

import mcsim
from mcsim.code_digest import _code_of
from mcsim.kernels.jit import runs_without_compiling


class WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node):
        return (
            None if isinstance(node.value, ast.Constant) and node.value.value is not ... else node
        )


def tokens(source):
    return ast.unparse(WithoutDocstrings().visit(ast.parse(source)))


def test_the_digest_sees_all_the_code_of_every_module():
    for path in Path(mcsim.__file__).parent.rglob("*.py"):
        source = path.read_text("utf-8")
        # A class may have nothing but a docstring, so each gets a body that outlasts it.
        for node in sorted(classes(source), key=lambda node: -node.end_lineno):
            lines = source.split("\n")
            lines.insert(node.end_lineno, " " * node.body[0].col_offset + "pass")
            source = "\n".join(lines)
        assert tokens(_code_of(source)) == tokens(source), path


def classes(source):
    return [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.ClassDef)]


def test_the_digest_ignores_comments_and_docstrings():
    bare = 'def f():\n    return "# 1"\n'
    told = (
        '"""A."""\n\n# It\'s f.\ndef f():\n    """B.\n\n    "C"\n    """\n    return "# 1"  # D\n'
    )
    assert _code_of(told) == _code_of(bare) != _code_of(bare.replace("1", "2"))


def test_a_kernel_can_be_tried_without_compiling_it():
    def double(x):
        return 2 * x

    double.__module__ = "mcsim.example"
    compiled = numba.njit(double)
    assert not runs_without_compiling(lambda: compiled(1))
    assert compiled(1) == 2
    assert runs_without_compiling(lambda: compiled(1))
