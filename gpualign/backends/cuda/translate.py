"""Translates a portable loop into a CUDA kernel, so that its logic is written once.

`backends/portable.py` gives the part of Python that is understood. C++ infers all the types, from
those of the arguments of one call. `shares` blocks divide the work of each row.
"""

import ast
import inspect
from collections.abc import Callable, Iterator
from functools import cache
from textwrap import dedent
from threading import Lock
from typing import Any

import numpy as np

KERNEL = "loop"

_parsing = Lock()  # In Python 3.11, `ast.parse` fails if two threads run it at once.
_ELEMENTS = {
    "i1": "signed char",
    "u1": "unsigned char",
    "i2": "short",
    "i4": "int",
    "i8": "long long",
    "f8": "double",
}
_NUMBERS = {"int": "Int", "float": "double", "bool": "bool"}
_CALLS = {"abs": "magnitude", "sqrt": "sqrt", "fetch_add": "fetch_add", "raise_to": "raise_to"}
_CALLS |= {"np.uint8": "(unsigned char)", "np.int32": "int", "np.uint64": "Int", **_NUMBERS}
_LOCALS = {"local_ints": "Int", "local_floats": "double"}
_SYMBOLS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.LShift: "<<", ast.RShift: ">>"},
    **{ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.And: "&&", ast.Or: "||"},
    **{ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="},
    **{ast.USub: "-", ast.Not: "!", ast.Invert: "~"},
}


def struct_of(name: str, dtype: np.dtype[Any]) -> str:
    fields = "".join(f"{_ELEMENTS[dtype[field].str[1:]]} {field}; " for field in dtype.names or ())
    return f"struct {name} {{ {fields}}};\nstatic_assert(sizeof({name}) == {dtype.itemsize});\n"


def kernel_source(loop: Callable[..., None], arguments: tuple[Any, ...]) -> str:
    """The kernel takes `shares`, and then each array and number in `arguments`, depth first."""
    definitions: dict[object, str] = {}
    parameters = ["Int shares"]

    def bound(value: Any) -> str:
        name = f"argument{len(parameters)}"
        if isinstance(value, tuple):
            kind, fields = type(value).__name__, type(value)._fields  # type: ignore[attr-defined]
            kinds = ", ".join(f"class T{field}" for field in fields)
            members = "".join(f"T{field} {field}_; " for field in fields)
            values = ", ".join(f"T{field} {field}_" for field in fields)
            definitions[type(value)] = (
                f"template <{kinds}> struct {kind}Of {{ {members}}};\n"
                f"template <{kinds}> __device__ auto make{kind}({values}) {{\n"
                f"return {kind}Of<{kinds.replace('class ', '')}>{{{'_, '.join(fields)}_}};\n}}\n"
            )
            return f"make{kind}({', '.join(map(bound, value))})"
        if np.isscalar(value):
            parameters.append(f"{'double' if isinstance(value, float) else 'Int'} {name}")
            return name
        if value.dtype.names:
            record = "Record_" + "_".join(value.dtype.names)
            definitions[value.dtype] = struct_of(record, value.dtype)
            parameters.append(f"unsigned char* {name}")
            return f"({record}*){name}"
        element = _ELEMENTS[value.dtype.str[1:]]
        parameters.append(f"{element}* {name}")
        return f"({element}(*)[{max(value.shape[1], 1)}]){name}" if value.shape[1:] else name

    values = ", ".join(map(bound, arguments))
    call = f"{_Function(loop, definitions).name}(shares, {values});"
    return (
        "".join(definitions.values())
        + f"__global__ void {KERNEL}({', '.join(parameters)}) {{\n{call}\n}}\n"
    )


@cache
def _syntax_of(function: Callable[..., object]) -> ast.FunctionDef:
    with _parsing:
        (tree,) = ast.parse(dedent(inspect.getsource(function))).body
    assert isinstance(tree, ast.FunctionDef)
    return tree


class _Function:
    """Adds a function to `definitions`, after those that it calls. Its names end in `_`."""

    def __init__(self, function: Any, definitions: dict[object, str]) -> None:
        function = getattr(function, "py_func", function)
        self.name = f"{function.__module__.rpartition('.')[2]}_{function.__name__.strip('_')}"
        if function in definitions:
            return
        self._globals, self._definitions = function.__globals__, definitions
        tree = _syntax_of(function)
        kinds = {
            each.arg: _NUMBERS.get(ast.unparse(each.annotation or each)) for each in tree.args.args
        }
        parameters = [f"{kind or f'T{name}&&'} {name}_" for name, kind in kinds.items()]
        templates = [f"class T{name}" for name, kind in kinds.items() if not kind] or ["int = 0"]
        self._scopes, self._count = [set(kinds)], 0
        body = self._block(tree.body)
        parameters[:0] = ["Int shares"] * ("blockIdx" in body)
        result = _NUMBERS.get(ast.unparse(tree.returns or tree), "auto")
        definitions[function] = (
            f"template <{', '.join(templates)}>\n"
            f"__device__ {result} {self.name}({', '.join(parameters)}) {body}\n"
        )

    def _block(self, statements: list[ast.stmt], *names: str) -> str:
        self._scopes.append(set(names))
        lines = [line for statement in statements for line in self._statement(statement)]
        self._scopes.pop()
        return "\n".join(["{", *lines, "}"])

    def _statement(self, node: ast.stmt) -> Iterator[str]:
        value = self._value
        match node:
            case ast.Expr(ast.Constant()):
                pass
            case ast.Expr(call):
                yield f"{value(call)};"
            case ast.Assign([ast.Name(name)], ast.Call(ast.Name(kind), [size])) if kind in _LOCALS:
                self._scopes[-1].add(name)
                yield f"{_LOCALS[kind]} {name}_[{value(size)}];"
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(sources)):
                # Unlike a packed tuple, these keep a record as a reference.
                names = [self._temporary() for _ in sources]
                for name, source in zip(names, sources, strict=True):
                    yield f"auto&& {name} = {value(source)};"
                for name, target in zip(names, targets, strict=True):
                    yield from self._assignment(target, name)
            case ast.Assign([target], source):
                yield from self._assignment(target, value(source))
            case ast.AugAssign(target, operator, source):
                yield f"{self._place(target)} = {value(ast.BinOp(target, operator, source))};"
            case ast.If(test, body, otherwise):
                yield f"if ({value(test)}) {self._block(body)} else {self._block(otherwise)}"
            case ast.While(test, body, []):
                yield f"while ({value(test)}) {self._block(body)}"
            case ast.For(ast.Name(name), ast.Call(ast.Name(kind), limits), body, []) if (
                name == "_" or not self._knows(name)
            ):
                (*_, start, stop), step = ["0", *map(value, limits)], "1"
                if kind == "each_row":
                    start, stop = "blockIdx.x / shares", f"{name}_ + 1"
                elif kind == "along":
                    start, step = (
                        "blockIdx.x % shares * blockDim.x + threadIdx.x",
                        "shares * blockDim.x",
                    )
                header = f"Int {name}_ = {start}, stop = {stop}; {name}_ < stop; {name}_ += {step}"
                yield f"for ({header}) {self._block(body, name)}"
            case ast.Return(result) if result:
                yield f"return {value(result)};"
            case ast.Break() | ast.Continue():
                yield f"{ast.unparse(node)};"
            case _:
                raise SyntaxError(f"not portable, in {self.name}: {ast.unparse(node)}")

    def _assignment(self, target: ast.expr, source: str) -> Iterator[str]:
        match target:
            case ast.Tuple(items):
                yield f"auto {(whole := self._temporary())} = {source};"
                for place, item in enumerate(items, 1):
                    part = whole + ".rest" * (place - 1) + ".first" * (place < len(items))
                    yield from self._assignment(item, part)
            case ast.Name("_"):
                pass
            case ast.Name(name) if not self._knows(name):
                self._scopes[-1].add(name)
                yield f"[[maybe_unused]] auto&& {name}_ = wide({source});"
            case _:
                yield f"{self._place(target)} = {source};"

    def _place(self, node: ast.expr) -> str:
        match node:
            case ast.Name(name) if self._knows(name):
                return f"{name}_"
            case ast.Attribute(owner, field):
                return f"{self._place(owner)}.{field}_"
            case ast.Subscript(owner, ast.Constant(str(field))):
                return f"{self._place(owner)}.{field}"
            case ast.Subscript(owner, ast.Slice(start, None, None)) if start:
                return f"({self._place(owner)} + {self._value(start)})"
            case ast.Subscript(owner, index):
                return f"{self._place(owner)}[{self._value(index)}]"
        raise SyntaxError(f"not portable, in {self.name}: {ast.unparse(node)}")

    def _value(self, node: ast.expr) -> str:
        value = self._value
        match node:
            case ast.Constant(number):
                return f"{number!r}" if isinstance(number, float) else f"{int(number)}LL"  # type: ignore[arg-type]
            case ast.Name(name) if not self._knows(name):
                return f"({value(ast.Constant(self._globals[name]))})"
            case ast.BinOp(left, ast.Div(), right):
                return f"(double({value(left)}) / {value(right)})"
            case ast.BinOp(left, ast.FloorDiv() | ast.Mod() as operator, right):
                kind = "floor_mod" if isinstance(operator, ast.Mod) else "floor_div"
                return f"{kind}({value(left)}, {value(right)})"
            case ast.BinOp(left, operator, right):
                return f"({value(left)} {_SYMBOLS[type(operator)]} {value(right)})"
            case ast.UnaryOp(sign, operand):
                return f"({_SYMBOLS[type(sign)]}{value(operand)})"
            case ast.BoolOp(joint, operands):
                return f"({f' {_SYMBOLS[type(joint)]} '.join(map(value, operands))})"
            case ast.Compare(left, relations, others):
                links = zip([left, *others], relations, others, strict=False)
                tests = (f"{value(a)} {_SYMBOLS[type(r)]} {value(b)}" for a, r, b in links)
                return f"({' && '.join(tests)})"
            case ast.IfExp(test, chosen, other):
                return f"({value(test)} ? {value(chosen)} : {value(other)})"
            case ast.Tuple(items):
                return f"pack({', '.join(map(value, items))})"
            case ast.Call(function, arguments, []):
                return self._call(ast.unparse(function), list(map(value, arguments)))
        return f"wide({self._place(node)})"

    def _call(self, name: str, arguments: list[str]) -> str:
        if name in ("min", "max"):
            first, *rest = arguments
            kind = "lesser" if name == "min" else "greater"
            return f"{kind}({first}, {self._call(name, rest)})" if rest else first
        callee = _CALLS.get(name) or _Function(self._globals[name], self._definitions).name
        call = f"{callee}({', '.join(arguments)})"
        return f"wide({call})" if name.startswith("np.") else call

    def _temporary(self) -> str:
        self._count += 1
        return f"temporary{self._count}"

    def _knows(self, name: str) -> bool:
        return any(name in scope for scope in self._scopes)
