"""Runs jobs in PyTorch and JAX for bench/others.ts. Each line in is a method's name and arguments; each line out, its result."""

import importlib.util
import json
import math
import os
import sys
import time

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

SAMPLES = 257


def reading(run):
    def read():
        result = run()
        result.item()
        return result

    return read


def samples_of(peer, results):
    flats = [result.reshape(-1) for result in (results if isinstance(results, tuple) else (results,))]
    return [peer.numbers(flat[:: math.ceil(flat.shape[0] / SAMPLES)]) for flat in flats]


class Peers:
    def __init__(self):
        self.peers, self.runs = {}, {}

    def open(self, names, folder, device):
        """Loads the libraries that are installed, and gives their versions."""
        if importlib.util.find_spec("numpy") is None:
            return {}
        import numpy

        data = {name: numpy.load(f"{folder}/{name}.npy") for name in ("normal", "unit", "whole")}
        for name in names:
            library = "jax" if name == "jax" else "torch"
            if importlib.util.find_spec(library) is not None:
                self.peers[name] = importlib.import_module(f"peer_{library}").Peer(data, device, name)
        return {peer.library: peer.version for peer in self.peers.values()}

    def prepare(self, job, shape, dtype):
        """Gives samples of the results, for each peer that has the job."""
        self.runs = {}
        for name, peer in self.peers.items():
            if run := peer.prepare(job, shape, dtype):
                self.runs[name] = reading(run) if job.endswith(".item()") else run
        return {name: samples_of(self.peers[name], run()) for name, run in self.runs.items()}

    def prepare_copy(self):
        self.runs = {name: peer.copy() for name, peer in self.peers.items() if name == "eager"}
        return {name: [] for name in self.runs}

    def milliseconds_for(self, name, calls):
        run = self.runs[name]
        start = time.perf_counter()
        for _ in range(calls):
            result = run()
        self.peers[name].wait(result)
        return 1000 * (time.perf_counter() - start)


def main():
    peers = Peers()
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        print(json.dumps(getattr(peers, method)(*arguments)), flush=True)


main()
