"""Runs of float32 that stay in the processor's registers, which Numba's own loops cannot ask for.

They are LLVM's portable vectors: it splits each over as many registers as the processor needs.
These work in compiled code only. Arrays are contiguous, and `at` counts cells and is not checked.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

_REAL, _WHOLE = ir.FloatType(), ir.IntType(32)
_FUSED = ("contract",)
_LEAST_POWER = -101.0  # anything smaller risks subnormal numbers, which are slow
_ROUNDER = 1.5 * 2**23 + 127  # a sum with this has a float32's exponent in its last bits
_SERIES = (1.535336e-4, 1.339888e-3, 9.618438e-3, 5.550327e-2, 0.24022648, 0.69314720, 1.0)


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Lanes({count})")


@register_model(_Lanes)
class _InRegisters(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(_REAL, lanes.count))


def _cells(context: Any, builder: Any, kind: Any, array: Any, at: Any, like: Any) -> Any:
    assert (kind.dtype, kind.layout) == (types.float32, "C")
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [at])
    return builder.bitcast(first, like.as_pointer())


def _picked(builder: Any, lanes: Any, places: Any) -> Any:
    return builder.shuffle_vector(lanes, lanes, ir.VectorType(_WHOLE, len(places))(list(places)))


def _repeated(builder: Any, value: Any, count: int) -> Any:
    one = builder.insert_element(ir.VectorType(_REAL, 1)(None), value, _WHOLE(0))
    return _picked(builder, one, [0] * count)


@intrinsic(prefer_literal=True)
def repeat(_: Any, value: Any, count: Any) -> Any:
    """`count` is a constant power of two."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return _repeated(builder, given[0], count.literal_value)

    return _Lanes(count.literal_value)(types.float32, count), build


@intrinsic
def add(_: Any, lanes: Any, others: Any) -> Any:
    return lanes(lanes, lanes), lambda context, builder, signature, given: builder.fadd(*given)


@intrinsic
def add_scaled(_: Any, lanes: Any, factor: Any, array: Any, at: Any) -> Any:
    """lanes + factor × array[at:]."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        cells = _cells(context, builder, array, given[2], given[3], given[0].type)
        factors = _repeated(builder, given[1], lanes.count)
        scaled = builder.fmul(factors, builder.load(cells, align=4), flags=_FUSED)
        return builder.fadd(given[0], scaled, flags=_FUSED)

    return lanes(lanes, types.float32, array, types.intp), build


@intrinsic
def store(_: Any, lanes: Any, array: Any, at: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        cells = _cells(context, builder, array, given[1], given[2], given[0].type)
        builder.store(given[0], cells, align=4)

    return types.none(lanes, array, types.intp), build


@intrinsic
def dot(_: Any, lanes: Any, array: Any, at: Any) -> Any:
    """lanes · array[at:]."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        cells = _cells(context, builder, array, given[1], given[2], given[0].type)
        terms = builder.fmul(given[0], builder.load(cells, align=4), flags=_FUSED)
        while half := terms.type.count // 2:
            halves = (_picked(builder, terms, range(start, start + half)) for start in (0, half))
            terms = builder.fadd(*halves, flags=_FUSED)
        return builder.extract_element(terms, _WHOLE(0))

    return types.float32(lanes, array, types.intp), build


@intrinsic
def exp2(_: Any, powers: Any) -> Any:
    """2ˣ within 2e-7, for x up to 127, of lanes or of one float32. NaN stays NaN."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        x, real = given[0], given[0].type
        whole = ir.VectorType(_WHOLE, real.count) if isinstance(powers, _Lanes) else _WHOLE
        x = builder.select(builder.fcmp_ordered(">", real(_LEAST_POWER), x), real(_LEAST_POWER), x)
        rounded = builder.fadd(x, real(_ROUNDER))
        rest, series = builder.fsub(x, builder.fsub(rounded, real(_ROUNDER))), real(_SERIES[0])
        for term in _SERIES[1:]:
            series = builder.fadd(
                builder.fmul(series, rest, flags=_FUSED), real(term), flags=_FUSED
            )
        power = builder.shl(builder.bitcast(rounded, whole), whole(23))
        return builder.fmul(series, builder.bitcast(power, real))

    kind = powers if isinstance(powers, _Lanes) else types.float32
    return kind(kind), build


@intrinsic
def pick_by_cut(_: Any, array: Any, at: Any, cut: Any, above: Any, below: Any) -> Any:
    """`above` where array[at:] > cut, and elsewhere `below`."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        cells = _cells(context, builder, array, given[0], given[1], given[3].type)
        cuts = _repeated(builder, given[2], above.count)
        return builder.select(
            builder.fcmp_ordered(">", builder.load(cells, align=4), cuts), *given[3:]
        )

    return above(array, types.intp, types.float32, above, above), build


@intrinsic
def replace(_: Any, lanes: Any, old: Any, new: Any) -> Any:
    """`new` where the lanes have the very bits of `old`, which may be a NaN's."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        both = given[0], _repeated(builder, given[1], lanes.count)
        bits = (builder.bitcast(of, ir.VectorType(_WHOLE, lanes.count)) for of in both)
        return builder.select(builder.icmp_unsigned("==", *bits), given[2], given[0])

    return lanes(lanes, types.float32, lanes), build
