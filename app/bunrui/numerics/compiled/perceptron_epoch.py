"""One pass of the perceptron rule. Rows are CSR arrays; dense rows come with no `indices`."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

from bunrui.numerics.arrays import Array
from bunrui.numerics.compiled.rows import FAST, add_row, score_row

_AHEAD = 8


@intrinsic
def _prefetch(_: Any, array: Any, at: Any) -> Any:
    """Asks for array[at] to be brought into the cache. A place past the end is harmless."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(start, [arguments[1]]), ir.IntType(8).as_pointer())
        to_read_and_keep = [ir.IntType(32)(flag) for flag in (0, 3, 1)]
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[ir.IntType(32)] * 3])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(hint, [address, *to_read_and_keep])

    return types.void(array, types.int64), emit


@njit(cache=True, nogil=True, fastmath=FAST)
def run_epoch(
    data: Array,
    indices: Array,
    indptr: Array,
    targets: Array,
    rates: Array,
    order: Array,
    weights: Array,
    lag: Array,
    seen: int,
) -> int:
    """Update `weights` in place and return the number of mistakes.

    `weights` has one row for two classes, else one a class. `lag` sums each update times the rows
    `seen` before it, so the average over all rows seen is weights − lag / seen.
    """
    mistakes, only, only_lag = 0, weights[0], lag[0]
    for at in range(len(order)):
        # Shuffled rows of a large table would each wait for memory, twice.
        row, soon = order[at], order[min(at + _AHEAD, len(order) - 1)]
        _prefetch(indptr, order[min(at + 2 * _AHEAD, len(order) - 1)])
        _prefetch(targets, soon)
        for cell in range(indptr[soon], min(indptr[soon + 1] + 7, indptr[soon] + 64), 8):
            _prefetch(data, cell)
        target, rate = targets[row], rates[targets[row]]
        if len(weights) == 1:
            amount = rate if target == 1 else -rate
            if not amount * score_row(only, data, indices, indptr, row) > 0:
                add_row(only, data, indices, indptr, row, amount)
                add_row(only_lag, data, indices, indptr, row, amount * seen)
                mistakes += 1
        else:
            rival, rival_score = 1 if target == 0 else 0, -np.inf
            for other in range(len(weights)):
                score = (
                    score_row(weights[other], data, indices, indptr, row)
                    if other != target
                    else -np.inf
                )
                if score > rival_score:
                    rival, rival_score = other, score
            if not score_row(weights[target], data, indices, indptr, row) > rival_score:
                add_row(weights[target], data, indices, indptr, row, rate)
                add_row(lag[target], data, indices, indptr, row, rate * seen)
                add_row(weights[rival], data, indices, indptr, row, -rate)
                add_row(lag[rival], data, indices, indptr, row, -rate * seen)
                mistakes += 1
        seen += 1
    return mistakes
