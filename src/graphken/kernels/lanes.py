"""A fixed number of float32 values held in vector registers, as a Numba type.

Numba's own vectoriser works one loop at a time and keeps a row's running sum in memory. With `Lanes` the sum
stays in registers across a node's edges, and LLVM lowers each operation to what the processor has.
"""

import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.types.containers import StarArgTuple
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

FLOAT = ir.FloatType()
INT32 = ir.IntType(32)
INT64 = ir.IntType(64)
FLAGS = ("nsz", "contract")  # Not full fast-math: a NaN in the input must reach the output.
CACHE_LINE_FLOATS = 16

SMALLEST_EXPONENT = -87.0  # e to a lower power is near the end of float32's normal numbers.
LN2_HIGH = 0.693359375  # ln 2 in few enough bits that its product with an exponent is exact
SERIES_ORDER = 6  # of the Taylor series for what remains of a power
MANTISSA_BITS = 23  # of a float32
EXPONENT_BIAS = 127


def _power_of_two(at_least: int) -> int:
    return 1 << (at_least - 1).bit_length()


class Lanes(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        self.held = _power_of_two(count)  # LLVM carries other lengths round a loop lane by lane.
        super().__init__(f"Lanes{count}")


@register_model(Lanes)
class LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(FLOAT, lanes.held))


def instruction(define: Callable[..., Any]) -> Any:
    """Make an intrinsic. `define` maps argument types to (result type, emit(context, builder, *values))."""

    def typer(_: Any, *arguments: Any) -> Any:
        result, emit = define(*arguments)

        def codegen(context: Any, builder: Any, _: Any, values: Any) -> Any:
            return emit(context, builder, *cgutils.unpack_tuple(builder, values[0]))

        return result(StarArgTuple.from_types(arguments)), codegen

    return intrinsic(typer)


def _constant(like: Any, value: float) -> Any:
    return ir.Constant(like.type, [value] * like.type.count)


def _pick(builder: Any, vector: Any, places: list[int], second: Any = None) -> Any:
    return builder.shuffle_vector(vector, second or vector, ir.Constant(ir.VectorType(INT32, len(places)), places))


def _padded(places: list[int]) -> list[int]:
    return places + places[-1:] * (_power_of_two(len(places)) - len(places))


def _splat(builder: Any, scalar: Any, count: int) -> Any:
    single = builder.insert_element(ir.Constant(ir.VectorType(scalar.type, 1), None), scalar, INT32(0))
    return _pick(builder, single, [0] * count)


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any, count: int) -> Any:
    if isinstance(kind, Lanes):
        return value
    return _splat(builder, context.cast(builder, value, kind, types.float32), count)


def _define_operator(function: Any, name: str) -> None:
    @type_callable(function)
    def typing(_: Any) -> Any:
        def typer(left: Any, right: Any) -> Any:
            vectors = {kind for kind in (left, right) if not isinstance(kind, types.Number)}
            return vectors.pop() if len(vectors) == 1 and isinstance(next(iter(vectors)), Lanes) else None

        return typer

    @lower_builtin(function, Lanes, Lanes)
    @lower_builtin(function, Lanes, types.Number)
    @lower_builtin(function, types.Number, Lanes)
    def lowering(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        count = signature.return_type.held
        pair = [_as_lanes(context, builder, *typed, count) for typed in zip(values, signature.args, strict=True)]
        return getattr(builder, name)(*pair, flags=FLAGS)


for _name, _functions in {
    "fadd": (operator.add, operator.iadd),
    "fsub": (operator.sub,),
    "fmul": (operator.mul, operator.imul),
    "fdiv": (operator.truediv,),
}.items():
    for _function in _functions:
        _define_operator(_function, _name)


def _address(context: Any, builder: Any, kind: Any, matrix: Any, row: Any, column: Any) -> Any:
    if kind.layout != "C" or kind.ndim != 2 or kind.dtype not in (types.float32, types.uint16):
        raise TypeError(f"expected a contiguous matrix of float32, or of the bits of float16, not {kind}")
    array = context.make_array(kind)(context, builder, matrix)
    start = builder.mul(builder.sext(row, INT64), builder.extract_value(array.shape, 1))
    return builder.gep(array.data, [builder.add(start, column)])


def _pieces(builder: Any, address: Any, count: int, element: Any = FLOAT) -> Iterator[tuple[range, Any]]:
    """Runs of lanes whose lengths are powers of two, each with a pointer to it."""
    start = 0
    while start < count:
        length = 1 << (count - start).bit_length() - 1
        pointer = builder.bitcast(builder.gep(address, [INT64(start)]), ir.VectorType(element, length).as_pointer())
        yield range(start, start + length), pointer
        start += length


@instruction
def load(matrix: Any, row: Any, column: Any, like: Lanes) -> Any:
    """matrix[row, column:column + lanes], or zeros when the matrix is None."""

    def emit(context: Any, builder: Any, array: Any, row: Any, column: Any, vector: Any) -> Any:
        vector = _constant(vector, 0.0)
        everywhere = range(like.held)
        if matrix != types.none:
            half = matrix.dtype == types.uint16
            address = _address(context, builder, matrix, array, row, column)
            for run, pointer in _pieces(builder, address, like.count, ir.HalfType() if half else FLOAT):
                piece = builder.load(pointer, align=2 if half else 4)
                piece = builder.fpext(piece, ir.VectorType(FLOAT, len(run))) if half else piece
                piece = _pick(builder, piece, [lane % len(run) for lane in everywhere])
                places = [like.held + lane if lane in run else lane for lane in everywhere]  # The piece's come second.
                vector = _pick(builder, vector, places, piece)
        return vector

    return like, emit


@instruction
def store(matrix: Any, row: Any, column: Any, vector: Lanes) -> Any:
    """The reverse of `load`. With None for the matrix, the work that made the vector compiles away."""

    def emit(context: Any, builder: Any, array: Any, row: Any, column: Any, value: Any) -> Any:
        if matrix != types.none:
            for run, pointer in _pieces(builder, _address(context, builder, matrix, array, row, column), vector.count):
                builder.store(_pick(builder, value, [*run]), pointer, align=4)
        return context.get_dummy_value()

    return types.none, emit


@instruction
def prefetch(matrix: Any, row: Any, column: Any, like: Lanes) -> Any:
    """Start moving into the cache what the same `load` would read."""

    def emit(context: Any, builder: Any, array: Any, row: Any, column: Any, _: Any) -> Any:
        if matrix != types.none:
            kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, INT32, INT32, INT32])
            function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
            step = CACHE_LINE_FLOATS * (2 if matrix.dtype == types.uint16 else 1)
            offsets = list(range(0, like.count, step))
            if like.count > step and like.count % step:  # Such rows start anywhere in a line.
                offsets.append(like.count - 1)
            for offset in offsets:
                line = _address(context, builder, matrix, array, row, builder.add(column, INT64(offset)))
                builder.call(function, [builder.bitcast(line, cgutils.voidptr_t), INT32(0), INT32(3), INT32(1)])
        return context.get_dummy_value()

    return types.none, emit


@instruction
def spread(per_head: Lanes, like: Lanes) -> Any:
    """Repeat each head's value across that head's part of a row."""
    places = _padded([lane * per_head.count // like.count for lane in range(like.count)])
    return like, lambda _, builder, vector, __: _pick(builder, vector, places)


@instruction
def head_sums(row: Lanes, like: Lanes) -> Any:
    """The sum of each head's part of a row."""

    def emit(_: Any, builder: Any, vector: Any, __: Any) -> Any:
        width = row.count // like.count
        while width > 1:
            # Whole cache lines first, as adding them needs no shuffles.
            part = CACHE_LINE_FLOATS if width > CACHE_LINE_FLOATS else width // 2
            places = _padded([head * width + lane for head in range(like.count) for lane in range(part)])
            pieces = [_pick(builder, vector, [place + start for place in places]) for start in range(0, width, part)]
            vector = pieces[0]
            width = part
            for piece in pieces[1:]:
                vector = builder.fadd(vector, piece, flags=FLAGS)
        return vector

    return like, emit


@instruction
def where_positive(test: Lanes, then: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, vector: Any, first: Any, second: Any) -> Any:
        return builder.select(
            builder.fcmp_ordered(">", vector, _constant(vector, 0.0)),
            _as_lanes(context, builder, first, then, test.held),
            _as_lanes(context, builder, second, otherwise, test.held),
        )

    return test, emit


@instruction
def any_positive(test: Lanes) -> Any:
    def emit(_: Any, builder: Any, vector: Any) -> Any:
        vector = _pick(builder, vector, _padded([*range(test.count)]))
        bits = builder.bitcast(builder.fcmp_ordered(">", vector, _constant(vector, 0.0)), ir.IntType(test.held))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean, emit


@instruction
def exp(power: Lanes) -> Any:
    """e to the power, within 3e-7 relative, for powers up to 88. Powers under -87 count as -87."""

    def emit(_: Any, builder: Any, x: Any) -> Any:
        def multiply_add(left: Any, right: Any, addend: Any) -> Any:
            return builder.fadd(builder.fmul(left, right, flags=FLAGS), addend, flags=FLAGS)

        floor = _constant(x, SMALLEST_EXPONENT)
        x = builder.select(builder.fcmp_ordered("<", x, floor), floor, x)
        # Adding 1.5 * 2**23 rounds to an integer and leaves it, plus the exponent bias, in the low bits.
        shift = _constant(x, 1.5 * 2**MANTISSA_BITS + EXPONENT_BIAS)
        shifted = multiply_add(x, _constant(x, 1 / math.log(2)), shift)
        twos = builder.fsub(shifted, shift)
        rest = multiply_add(twos, _constant(x, -LN2_HIGH), x)
        rest = multiply_add(twos, _constant(x, LN2_HIGH - math.log(2)), rest)
        series = _constant(x, 1 / math.factorial(SERIES_ORDER))
        for order in reversed(range(SERIES_ORDER)):
            series = multiply_add(series, rest, _constant(x, 1 / math.factorial(order)))
        bits = builder.bitcast(shifted, ir.VectorType(INT32, power.held))
        return builder.fmul(series, builder.bitcast(builder.shl(bits, _constant(bits, MANTISSA_BITS)), x.type))

    return power, emit


@instruction
def uniform(key: Any, like: Lanes) -> Any:
    """Numbers in [0, 1) that depend only on the key's low 32 bits and the lane."""

    def emit(_: Any, builder: Any, value: Any, vector: Any) -> Any:
        bits = _splat(builder, builder.trunc(value, INT32), like.held)
        bits = builder.add(bits, ir.Constant(bits.type, [lane * 0x9E3779B9 % 2**32 for lane in range(like.held)]))
        for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):  # MurmurHash3's mixing constants
            bits = builder.xor(bits, builder.lshr(bits, _constant(bits, shift)))
            bits = builder.mul(bits, _constant(bits, factor))
        whole = builder.sitofp(builder.lshr(bits, _constant(bits, 8)), vector.type)
        return builder.fmul(whole, _constant(vector, 2.0**-24))

    return like, emit
