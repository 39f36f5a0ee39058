"""Explicit vectors for Numba, as LLVM vector IR, which maps to AVX2, AVX-512 and NEON alike.

A vector holds `VECTOR_BYTES` of one integer type and supports `+`, `-` and `*`, which wrap, and
`&`. A mask is a vector whose lanes are 0 or all ones.
`load` and `store` see an array as a run of vectors, and check no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, overload, register_model

from gpualign.support.jit import jit

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
INSTRUCTION_SET, VECTOR_BYTES = next(
    (name, width)
    for feature, name, width in [
        ("+avx512bw", "AVX-512", 64),
        ("+avx2", "AVX2", 32),
        ("+neon", "NEON", 32),
        (None, "128-bit vectors", 32),
    ]
    if feature is None or feature in _FEATURES
)

# Numba's extension interface is untyped: these are its types, contexts, builders and values.
Typed = tuple[Any, Callable[..., Any]]


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any) -> None:
        self.element = element
        self.lanes = 8 * VECTOR_BYTES // element.bitwidth
        self.ir = ir.VectorType(ir.IntType(element.bitwidth), self.lanes)
        super().__init__(f"Vector({element})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.ir)


def aligned_vectors(count: int, like: Any) -> Any:
    """Allocate `count` uninitialised vectors with the dtype of `like`, aligned to their size."""
    width = VECTOR_BYTES // like.itemsize
    room = np.empty((count + 1) * width, like.dtype)
    skip = -np.int64(room.ctypes.data) % VECTOR_BYTES // like.itemsize
    return room[skip : skip + count * width]


vectors = jit(aligned_vectors)
"""`aligned_vectors`, callable from compiled code."""


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    is_pointer = isinstance(array_type, types.CPointer)
    data = array if is_pointer else context.make_array(array_type)(context, builder, array).data
    return builder.gep(builder.bitcast(data, Vector(array_type.dtype).ir.as_pointer()), [index])


def _call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    vector = operands[0].type
    signature = ir.FunctionType(result, [vector] * len(operands))
    full_name = f"llvm.{name}.v{vector.count}i{vector.element.width}"
    return builder.call(
        cgutils.get_or_insert_function(builder.module, signature, full_name), operands
    )


def _broadcast(builder: Any, vector: Vector, value: Any) -> Any:
    first = builder.insert_element(vector.ir(ir.Undefined), value, ir.IntType(32)(0))
    return _shuffle(builder, first, first, [0] * vector.lanes)


def _shuffle(builder: Any, left: Any, right: Any, mask: list[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.VectorType(ir.IntType(32), len(mask))(mask))


@intrinsic
def lanes(_: Any, array: Any) -> Typed:
    """How many elements of `array` make a vector, as a compile-time constant."""
    return types.intp(array), lambda context, *_: context.get_constant(
        types.intp, Vector(array.dtype).lanes
    )


@intrinsic
def pointer_to(_: Any, array: Any, index: Any) -> Typed:
    """A raw pointer to vector `index`, usable in place of an array while `array` is alive."""
    pointer = types.CPointer(array.dtype)

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        address = _address(context, builder, array, *args)
        return builder.bitcast(address, context.get_value_type(pointer))

    return pointer(array, types.intp), generate


@intrinsic
def word(_: Any, array: Any, index: Any, place: Any) -> Typed:
    """Load the 32-bit word at index `place` within vector `index`."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        address = _address(context, builder, array, *args[:2])
        return builder.load(
            builder.gep(builder.bitcast(address, ir.IntType(32).as_pointer()), args[2:])
        )

    return types.int32(array, types.intp, types.intp), generate


@intrinsic
def load(_: Any, array: Any, index: Any) -> Typed:
    """Load vector `index` of `array`."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=1)

    return Vector(array.dtype)(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Typed:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, *args[:2]), align=1)

    return types.void(array, types.intp, Vector(array.dtype)), generate


@intrinsic
def splat(_: Any, array: Any, value: Any) -> Typed:
    """Broadcast `value` to every lane of a vector with the dtype of `array`."""
    vector = Vector(array.dtype)
    return vector(array, array.dtype), lambda _, builder, __, args: _broadcast(
        builder, vector, args[1]
    )


@intrinsic
def fill_word(_: Any, array: Any, value: Any) -> Typed:
    """Fill 32 bits with copies of `value`, as elements of `array`, for `splat_word`."""
    copies = sum(1 << shift for shift in range(0, 32, array.dtype.bitwidth))
    return types.int32(array, types.int32), lambda _, builder, __, args: builder.mul(
        args[1], args[1].type(copies)
    )


@intrinsic
def splat_word(_: Any, array: Any, word: Any) -> Typed:
    """Broadcast a word. From memory this is one load, where 16 bits also need a shuffle."""
    vector, words = Vector(array.dtype), Vector(types.int32)
    return vector(array, types.int32), lambda _, builder, __, args: builder.bitcast(
        _broadcast(builder, words, args[1]), vector.ir
    )


@intrinsic
def unlikely(_: Any, condition: Any) -> Typed:
    """Return the condition, with a branch hint that it is usually false."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        signature = ir.FunctionType(args[0].type, [args[0].type] * 2)
        expect = cgutils.get_or_insert_function(builder.module, signature, "llvm.expect.i1")
        return builder.call(expect, [args[0], cgutils.false_bit])

    return types.boolean(types.boolean), generate


def _lanewise(emit: Callable[[Any, str, Any, Any], Any]) -> Any:
    """An operation on two vectors, from `emit(builder, "s" or "u", left, right)`."""

    @intrinsic
    def operation(_: Any, left: Any, right: Any) -> Typed:
        sign = "s" if left.element.signed else "u"
        return left(left, left), lambda _, builder, __, args: emit(builder, sign, *args)

    return operation


def _reduction(name: str) -> Any:
    @intrinsic
    def operation(_: Any, vector: Any) -> Typed:
        full_name = f"vector.reduce.{'s' if vector.element.signed else 'u'}{name}"
        return vector.element(vector), lambda _, builder, __, args: _call(
            builder, full_name, vector.ir.element, args[0]
        )

    return operation


def _overload_operator(symbol: Callable[[Any, Any], Any], operation: Any) -> None:
    @overload(symbol, strict=False)
    def _(left: Any, right: Any) -> Any:
        if isinstance(left, Vector) and left == right:
            return lambda left, right: operation(left, right)
        return None


minimum = _lanewise(lambda builder, sign, a, b: _call(builder, f"{sign}min", a.type, a, b))
maximum = _lanewise(lambda builder, sign, a, b: _call(builder, f"{sign}max", a.type, a, b))
saturating_subtract = _lanewise(
    lambda builder, sign, a, b: (
        builder.sub(a, b) if sign == "s" else _call(builder, "usub.sat", a.type, a, b)
    )
)
"""`a - b`, clamped at 0 in unsigned lanes. Signed lanes are wide enough to need no clamp."""
equal = _lanewise(lambda builder, _, a, b: builder.sext(builder.icmp_signed("==", a, b), a.type))
greater = _lanewise(lambda builder, _, a, b: builder.sext(builder.icmp_signed(">", a, b), a.type))
"""The mask of `a > b`, for signed lanes."""
reduce_min = _reduction("min")
reduce_max = _reduction("max")
_overload_operator(operator.add, _lanewise(lambda builder, _, a, b: builder.add(a, b)))
_overload_operator(operator.sub, _lanewise(lambda builder, _, a, b: builder.sub(a, b)))
_overload_operator(operator.mul, _lanewise(lambda builder, _, a, b: builder.mul(a, b)))
_overload_operator(operator.and_, _lanewise(lambda builder, _, a, b: builder.and_(a, b)))


@intrinsic
def select(_: Any, mask: Any, chosen: Any, other: Any) -> Typed:
    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.select(builder.icmp_signed("<", args[0], mask.ir(None)), *args[1:])

    return mask(mask, mask, mask), generate


@intrinsic
def lookup(_: Any, table: Any, indices: Any) -> Typed:
    """For each lane, the byte of `table` that its low four bits choose. See `fill_table`."""
    octets = ir.VectorType(ir.IntType(8), VECTOR_BYTES)
    shuffle = {"AVX2": "avx2.pshuf.b", "AVX-512": "avx512.pshuf.b.512"}.get(INSTRUCTION_SET)

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        places = builder.and_(args[1], table.ir([15] * table.lanes))
        entries, places = (builder.bitcast(each, octets) for each in (args[0], places))
        if shuffle:
            signature = ir.FunctionType(octets, [octets] * 2)
            function = cgutils.get_or_insert_function(
                builder.module, signature, f"llvm.x86.{shuffle}"
            )
            found = builder.call(function, [entries, places])
        else:
            found = octets(ir.Undefined)
            for at in map(ir.IntType(32), range(VECTOR_BYTES)):
                entry = builder.extract_element(entries, builder.extract_element(places, at))
                found = builder.insert_element(found, entry, at)
        found = builder.bitcast(found, table.ir)
        return (
            found
            if table.lanes == VECTOR_BYTES
            else builder.and_(found, table.ir([255] * table.lanes))
        )

    return table(table, table), generate


@jit
def fill_table(array: Any, index: int, entries: Any) -> None:
    """Make vector `index` of `array` a table for `lookup`, of 16 entries from 0 to 127."""
    octets = array.view(np.int8)
    for at in range(VECTOR_BYTES):
        octets[index * VECTOR_BYTES + at] = entries[at % 16]


@intrinsic
def block_lanes(_: Any, array: Any) -> Typed:
    """How many elements of `array` make 128 bits, within which shuffles are cheap."""
    count = 128 // array.dtype.bitwidth
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, count)


@intrinsic
def transpose(
    _: Any, source: Any, rows: Any, row: Any, offset: Any, target: Any, first: Any
) -> Typed:
    """Load a piece of one table row for each lane, and transpose the pieces into vectors.

    Lane `k` of vector `first + c` of `target` becomes `source[rows[row + k] + offset + c]`, for
    each `c` below `block_lanes`. This costs a few shuffles a vector, where gathers cost one load a
    lane. Values are sign-extended or truncated to the type of `target`.
    """
    count, block = Vector(target.dtype).lanes, 128 // target.dtype.bitwidth
    as_stored, piece = (
        ir.VectorType(ir.IntType(a.dtype.bitwidth), block) for a in (source, target)
    )
    zipped = [
        [
            base + half + lane + side
            for base in range(0, count, block)
            for lane in range(block // 2)
            for side in (0, count)
        ]
        for half in (0, block // 2)
    ]

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        table, starts = (
            context.make_array(kind)(context, builder, value).data
            for kind, value in [(source, args[0]), (rows, args[1])]
        )
        table, vectors = builder.gep(table, [args[3]]), []
        for lane in range(count):
            start = builder.load(builder.gep(starts, [builder.add(args[2], args[2].type(lane))]))
            address = builder.bitcast(builder.gep(table, [start]), as_stored.as_pointer())
            cast = builder.trunc if source.dtype.bitwidth > target.dtype.bitwidth else builder.sext
            vectors.append(cast(builder.load(address, align=1), piece))
        # The pieces of lanes a block apart are joined, and then each block is transposed alone.
        while len(vectors) > block:
            both = list(range(2 * vectors[0].type.count))
            vectors = [
                _shuffle(builder, vectors[base + lane], vectors[base + block + lane], both)
                for base in range(0, len(vectors), 2 * block)
                for lane in range(block)
            ]
        for _ in range(block.bit_length() - 1):
            pairs = zip(vectors[: block // 2], vectors[block // 2 :], strict=True)
            vectors = [_shuffle(builder, *pair, mask) for pair in pairs for mask in zipped]
        for index, value in enumerate(vectors):
            position = builder.add(args[5], args[5].type(index))
            builder.store(value, _address(context, builder, target, args[4], position), align=1)

    return types.void(source, rows, types.intp, types.intp, target, types.intp), generate


@jit
def interleave(source: Any, starts: Any, columns: int, target: Any) -> None:
    """Make lane `k` of vector `c` of `target` the value `source[starts[k] + c]`, for `columns`.

    `target` has room for `block_lanes` more. Past the end of `source`, lanes are undefined.
    """
    width, step, last = lanes(target), block_lanes(target), 0
    for lane in range(width):
        last = max(last, starts[lane])
    for column in range(0, columns, step):
        if last + column + step <= len(source):
            transpose(source, starts, 0, column, target, column)
            continue
        for lane in range(width):
            for at in range(column, min(column + step, len(source) - starts[lane])):
                target[np.uint64(at * width + lane)] = source[np.uint64(starts[lane] + at)]
