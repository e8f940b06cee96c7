"""A saved estimator as an ONNX graph or a compiled library, by the target's suffix."""

import sys
from pathlib import Path

import joblib


def as_onnx(model):
    width = model.n_features_in_
    if hasattr(model, "get_booster"):
        from onnxmltools import convert_xgboost
        from onnxmltools.convert.common.data_types import FloatTensorType

        return convert_xgboost(model, initial_types=[("x", FloatTensorType([None, width]))])
    from skl2onnx import convert_sklearn
    from skl2onnx.common.data_types import FloatTensorType

    given = [("x", FloatTensorType([None, width]))]
    return convert_sklearn(model, initial_types=given, options={"zipmap": False})


def compile_trees(model, target):
    import tl2cgen
    import treelite

    trees = treelite.frontend.from_xgboost(model.get_booster())
    tl2cgen.export_lib(trees, "gcc", target, {"parallel_comp": 8, "quantize": 1})


if __name__ == "__main__":
    saved, target = joblib.load(sys.argv[1]), Path(sys.argv[2])
    if target.suffix == ".onnx":
        target.write_bytes(as_onnx(saved).SerializeToString())
    else:
        compile_trees(saved, target)
