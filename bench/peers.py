"""Times PyTorch and JAX on the jobs that bench/main.ts sends, by the method of wb.timeit."""

import importlib.util
import json
import math
import os
import statistics
import sys
import time

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

BATCH_SECONDS = 0.02
SAMPLES = 257


def microseconds(run, wait, batches=7):
    def seconds_for(calls):
        start = time.perf_counter()
        for _ in range(calls):
            result = run()
        wait(result)
        return time.perf_counter() - start

    seconds_for(2)
    calls = 1
    while seconds_for(calls) < BATCH_SECONDS or seconds_for(calls) < BATCH_SECONDS:
        calls *= 2
    return statistics.median(1e6 * seconds_for(calls) / calls for _ in range(batches))


def reading(run):
    def read():
        result = run()
        result.item()
        return result

    return read


def measure(peer, job):
    run = peer.prepare(job["name"], job["shape"], job["dtype"])
    if run is None:
        return None
    if job["name"].endswith(".item()"):
        run = reading(run)
    results = run()
    flats = [result.reshape(-1) for result in (results if isinstance(results, tuple) else (results,))]
    samples = [peer.numbers(flat[:: math.ceil(flat.shape[0] / SAMPLES)]) for flat in flats]
    return {"microseconds": microseconds(run, peer.wait, job["batches"]), "samples": samples}


def installed_peers(request):
    if importlib.util.find_spec("numpy") is None:
        return
    import numpy

    data = {name: numpy.load(f"{request['folder']}/{name}.npy") for name in ("normal", "unit", "whole")}
    for name in request["peers"]:
        library = "jax" if name == "jax" else "torch"
        if importlib.util.find_spec(library) is not None:
            yield name, importlib.import_module(f"peer_{library}").Peer(data, request["device"], name)


def main():
    request = json.load(sys.stdin)
    report = {"versions": {}, "bandwidth": 0, "results": {job["name"]: {} for job in request["jobs"]}}
    for name, peer in installed_peers(request):
        report["versions"][peer.library] = peer.version
        if name == "eager":
            copy, moved = peer.copy()
            report["bandwidth"] = 1e6 * moved / microseconds(copy, peer.wait)
        for job in request["jobs"]:
            measured = measure(peer, job)
            if measured:
                report["results"][job["name"]][name] = measured
    json.dump(report, sys.stdout)


main()
