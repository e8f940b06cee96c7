"""Float32 rows to int64 labels on one thread, by ONNX Runtime or by compiled trees."""

import numpy as np


def labeller(path):
    return _onnx(path) if path.endswith(".onnx") else _compiled(path)


def _onnx(path):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    label = [session.get_outputs()[0].name]
    return lambda rows: session.run(label, {"x": rows})[0]


def _compiled(path):
    import tl2cgen

    predictor = tl2cgen.Predictor(path, nthread=1)

    def labels(rows):
        scores = predictor.predict(tl2cgen.DMatrix(rows), pred_margin=True)
        return np.argmax(scores[:, 0], axis=1)

    return labels
