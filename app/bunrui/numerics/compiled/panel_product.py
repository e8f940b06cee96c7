"""Four queries against a panel of rows, in 16-bit integers, without leaving the registers.

Processors multiply twice as many of those a cycle as of float32, but BLAS has no such product and
Numba's vectoriser does not find it. So it is spelt out in LLVM's portable vector operations.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from bunrui.numerics.rounded_rows import GROUP, PANEL

_LANES = 16
_I16, _I32, _I64, _F32 = ir.IntType(16), ir.IntType(32), ir.IntType(64), ir.FloatType()
_SUMS, _FLOATS = ir.VectorType(_I32, _LANES), ir.VectorType(_F32, _LANES)


class _Vectors:
    def __init__(self, builder: Any) -> None:
        self.builder = builder

    def at(self, pointer: Any, offset: Any, kind: Any = None) -> Any:
        moved = self.builder.gep(pointer, [_I64(offset) if isinstance(offset, int) else offset])
        return moved if kind is None else self.builder.bitcast(moved, kind.as_pointer())

    def load(self, pointer: Any, offset: Any, kind: Any = None) -> Any:
        return self.builder.load(self.at(pointer, offset, kind), align=4)

    def picked(self, vector: Any, lanes: Any) -> Any:
        return self.builder.shuffle_vector(vector, vector, _SUMS(list(lanes)))

    def repeated(self, value: Any) -> Any:
        empty = ir.VectorType(value.type, _LANES)(ir.Undefined)
        return self.picked(self.builder.insert_element(empty, value, _I32(0)), [0] * _LANES)

    def pair_products(self, *pairs: Any) -> Any:
        """Each lane holds two 16-bit cells. Gives the sum of their two products."""
        builder, cells = self.builder, 2 * _LANES
        narrow = (builder.bitcast(each, ir.VectorType(_I16, cells)) for each in pairs)
        products = builder.mul(*(builder.sext(each, ir.VectorType(_I32, cells)) for each in narrow))
        return builder.add(*(self.picked(products, range(odd, cells, 2)) for odd in (0, 1)))

    def products(self, queries: list[Any], panel: Any, starts: range, depth: Any) -> list[Any]:
        """[query][start], for the rows from each start."""
        builder = self.builder
        sums = [[cgutils.alloca_once_value(builder, _SUMS(None)) for _ in starts] for _ in queries]
        with cgutils.for_range(builder, depth) as loop:
            line = self.at(panel, builder.mul(loop.index, _I64(PANEL)))
            rows = [self.load(line, start, _SUMS) for start in starts]
            for query, own in zip(queries, sums, strict=True):
                pair = self.repeated(self.load(query, loop.index))
                for row, total in zip(rows, own, strict=True):
                    more = self.pair_products(row, pair)
                    builder.store(builder.add(builder.load(total), more), total)
        return [[builder.sitofp(builder.load(total), _FLOATS) for total in own] for own in sums]


def _emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    *arrays, first, panel = arguments
    made = [
        context.make_array(kind)(context, builder, array)
        for kind, array in zip(signature.args, arrays, strict=False)
    ]
    queries, factors, limits, chosen, panels, terms, bounds = (array.data for array in made)
    vectors, depth = _Vectors(builder), builder.extract_value(made[0].shape, 1)
    group = [vectors.load(vectors.at(chosen, first), member) for member in range(GROUP)]
    cells = [vectors.at(queries, builder.mul(query, depth)) for query in group]
    panels = vectors.at(panels, builder.mul(panel, builder.mul(depth, _I64(PANEL))))
    terms = vectors.at(terms, builder.mul(panel, _I64(2 * PANEL)))
    # As many rows at once as leave every sum in a register.
    strip = PANEL if "+avx512bw" in context.codegen().magic_tuple()[2] else _LANES
    masks = [_I64(0)] * GROUP
    for begin in range(0, PANEL, strip):
        starts = range(begin, begin + strip, _LANES)
        for member, own in enumerate(vectors.products(cells, panels, starts, depth)):
            factor, limit = (
                vectors.repeated(vectors.load(of, group[member])) for of in (factors, limits)
            )
            for start, product in zip(starts, own, strict=True):
                step, norm = (vectors.load(terms, at + start, _FLOATS) for at in (0, PANEL))
                scaled = builder.fmul(builder.fmul(product, step), factor, flags=["contract"])
                bound = builder.fadd(scaled, norm, flags=["contract"])
                builder.store(bound, vectors.at(bounds, member * PANEL + start, _FLOATS), align=4)
                within = builder.bitcast(builder.fcmp_unordered("<=", bound, limit), _I16)
                within = builder.shl(builder.zext(within, _I64), _I64(start))
                masks[member] = builder.or_(masks[member], within)
    return context.make_tuple(builder, signature.return_type, masks)


@intrinsic
def bound_panel(
    _: Any,
    queries: Any,
    factors: Any,
    limits: Any,
    chosen: Any,
    panels: Any,
    terms: Any,
    bounds: Any,
    first: Any,
    panel: Any,
) -> Any:
    """For the queries at `chosen[first:]`, bounds[member, j] = product · step · factor + norm.

    `terms[panel]` holds the rows' steps and norms. Gives a mask a member, whose bit j is set unless
    that bound is above the query's limit.
    """
    pairs, floats = types.int32, types.float32
    arrays = [pairs[:, ::1], floats[::1], floats[::1], types.int64[::1]]
    arrays += [pairs[:, :, ::1], floats[:, :, ::1], floats[:, ::1]]
    return types.UniTuple(types.uint64, GROUP)(*arrays, types.int64, types.int64), _emit
