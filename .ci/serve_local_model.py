"""Serve a GGUF model on loopback with llama.cpp: serve_local_model.py MODEL.gguf PORT"""

import os
import sys
import threading

import xllamacpp


def serve(path: str, port: int) -> None:
    params = xllamacpp.CommonParams()
    params.model.path = path
    params.hostnames = ["127.0.0.1"]
    params.port = port
    params.n_ctx = 8192
    params.n_parallel = 1
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = os.cpu_count() or 1
    params.default_template_kwargs = {"enable_thinking": "false"}
    _server = xllamacpp.Server(params)
    threading.Event().wait()


if __name__ == "__main__":
    serve(sys.argv[1], int(sys.argv[2]))
