"""Compile each kernel once, however many others call it.

numba copies a function into each of its callers, and optimises and assembles it there again, which
is over a third of the wait for the compiler. Only a short kernel gains from that, by being inlined.
A long one is called by its symbol instead, and so has to be loaded before its callers are.
"""

import gc
import pkgutil
from typing import Any, NamedTuple

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher

from mcsim.code_digest import source_digest

# In lines of LLVM's code. It would hardly ever inline a kernel that is longer.
_LONGEST_INLINED = 150


class Callee(NamedTuple):
    """The machine code of a long kernel for one signature. `name` is "module:function"."""

    name: str
    arguments: tuple[types.Type, ...]
    symbol: str

    def load(self) -> bool:
        """Load or compile the kernel, and say whether that defined the symbol."""
        pkgutil.resolve_name(self.name).compile(self.arguments)
        return self.symbol in _long_kernels


_long_kernels: dict[str, Callee] = {}


def callees_of(compiled: Any) -> list[Callee]:
    """The kernels that newly compiled code calls by their symbols."""
    functions = compiled.library._final_module.functions
    symbols = [function.name for function in functions if function.is_declaration]
    return [_long_kernels[symbol] for symbol in symbols if symbol in _long_kernels]


class Kernel(CPUDispatcher):
    """A compiled function at the top level of one of mcsim's modules."""

    def get_call_template(self, args: Any, kws: Any) -> Any:
        # numba would compile another copy for each constant that a caller passes.
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)

    def compile(self, sig: Any) -> Any:
        # The compiler makes so many objects that looking for garbage would take a tenth longer.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile(sig)
        finally:
            if was_collecting:
                gc.enable()

    def add_overload(self, cres: Any) -> None:
        super().add_overload(cres)
        symbol = cres.fndesc.mangled_name
        code = cres.library._get_module_for_linking().get_function(symbol)
        if str(code).count("\n") > _LONGEST_INLINED:
            self.targetctx.remove_user_function(cres.entry_point)
            self.targetctx.insert_user_function(cres.entry_point, cres.fndesc, libs=())
            name = f"{self.py_func.__module__}:{self.py_func.__name__}"
            _long_kernels[symbol] = Callee(name, tuple(cres.signature.args), symbol)


class SameSymbols(Compiler):
    """Gives a kernel the same symbol in every process, where numba would number it in turn."""

    def define_pipelines(self) -> Any:
        self.state.func_id.unique_id = source_digest(self.state.func_id.modname)
        self.state.flags.fastmath.flags = _SortedSet(self.state.flags.fastmath.flags)
        self.state.library = _Library(self.state.targetctx.codegen(), self.state.func_id.func_name)
        self.state.library.enable_object_caching()
        return super().define_pipelines()


class _SortedSet(set[str]):
    """The options are spelled out in the symbol, and a set's own order follows the hash seed."""

    def __repr__(self) -> str:
        return repr(sorted(self))


class _Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """The wrapper that Python calls gains nothing from numba's first round of optimisation."""
        if module.name == "wrapper":
            module.data_layout = self._codegen._data_layout
        else:
            super()._optimize_functions(module)
