"""Triton's server, which batches requests for ONNX Runtime."""

import sys

import numpy as np
from pytriton.decorators import batch
from pytriton.model_config import DynamicBatcher, ModelConfig, Tensor
from pytriton.triton import Triton, TritonConfig

from benchmarks.peers.engines import labeller


def serve(model_file, port):
    labels_of = labeller(model_file)
    config = TritonConfig(
        http_address="127.0.0.1", http_port=int(port), allow_grpc=False, allow_metrics=False
    )
    with Triton(config=config) as triton:
        triton.bind(
            model_name="digits",
            infer_func=batch(lambda x: {"label": labels_of(x)[:, None]}),
            inputs=[Tensor(name="x", dtype=np.float32, shape=(64,))],
            outputs=[Tensor(name="label", dtype=np.int64, shape=(1,))],
            config=ModelConfig(max_batch_size=2048, batcher=DynamicBatcher()),
        )
        triton.serve()


if __name__ == "__main__":
    serve(*sys.argv[1:])
