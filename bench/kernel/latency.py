"""Kernel latency through jupyter_client, beside tslab, ipykernel and Deno.

    .venv/bin/python bench/kernel/latency.py [--deno PATH] [--starts N] [--json FILE]

The kernels take turns, request by request, so that a change in the machine's load reaches them all alike.
A time runs from sending a request until its reply is in, and for a cell its idle status too.
"""

import argparse
import atexit
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from jupyter_client.manager import KernelManager

ROOT = Path(__file__).resolve().parents[2]
TIMEOUT = 30
SAMPLES = 100
FEW_SAMPLES = 40

TYPESCRIPT = {
    "declaring": "const v$i = [$i, seed].map((x) => x * 2)",
    "trivial": "seed + $i",
    "function": Path(__file__).with_name("function-cell.txt").read_text(),
    "import": "import { basename as name$i } from 'node:path'\nname$i('a/b')",
    "tensor": "const z$i = wb.randn([4, 3]) * $i\nconst p$i = 1 / (1 + (-z$i).exp())",
    "member": "$i; Math.ab",
    "name": "$i; see",
    "setup": "const seed = 1",
}
PYTHON = {
    "declaring": "v$i = [x * 2 for x in [$i, seed]]",
    "trivial": "seed + $i",
    "member": "$i; math.fab",
    "name": "$i; see",
    "setup": "import math; seed = 1",
}
LOOPS = {
    "Interrupt of a busy loop": "for (;;);",
    "Interrupt of an async loop": "for (;;) await new Promise((done) => setTimeout(done, 10))",
    "Interrupt of matrix products": "for (let m = wb.eye(1024); ; ) m = m.matmul(m)",
}


def register_kernels(data_dir, deno):
    node = shutil.which("node")
    subprocess.run([node, ROOT / "dist/cli/main.js", "install"], check=True, capture_output=True)
    commands = {
        "tslab": [node, str(ROOT / "node_modules/tslab/bin/tslab"), "kernel", "--config-path"],
        "ipykernel": [sys.executable, "-m", "ipykernel_launcher", "-f"],
    }
    if deno:
        commands["deno"] = [deno, "jupyter", "--kernel", "--conn"]
    for name, argv in commands.items():
        folder = Path(data_dir, "kernels", name)
        folder.mkdir()
        spec = {"argv": [*argv, "{connection_file}"], "display_name": name, "language": name}
        (folder / "kernel.json").write_text(json.dumps(spec))
    return ["warpbook", *commands]


def milliseconds_since(started):
    return (time.perf_counter() - started) * 1000


class Kernel:
    def __init__(self, name, folder):
        self.name = name
        self.cells = PYTHON if name == "ipykernel" else TYPESCRIPT
        self.manager = KernelManager(kernel_name=name)
        started = time.perf_counter()
        self.manager.start_kernel(cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        atexit.register(self.stop)
        self.client = self.manager.blocking_client()
        self.client.start_channels(hb=False)
        # wait_for_ready ends with a fixed pause of 200 ms, which is no part of any kernel's start.
        self.wait_for_reply(self.client.execute("1 + 1"))
        self.start_ms = milliseconds_since(started)

    def wait_for_reply(self, msg_id):
        while (reply := self.client.get_shell_msg(timeout=TIMEOUT))["parent_header"].get("msg_id") != msg_id:
            pass
        if reply["content"]["status"] != "ok":
            raise RuntimeError(f"{self.name}: {reply['content']}")
        return reply["content"]

    def wait_for_idle(self, msg_id):
        while True:
            message = self.client.get_iopub_msg(timeout=TIMEOUT)
            if message["parent_header"].get("msg_id") == msg_id and message["content"].get("execution_state") == "idle":
                return

    def code(self, kind, i):
        return self.cells[kind].replace("$i", str(i))

    def run(self, kind, i):
        return self.run_all(kind, [i])

    def run_all(self, kind, indices):
        """Sends the cells at once, as Run All does, and gives the time for each."""
        started = time.perf_counter()
        for msg_id in [self.client.execute(self.code(kind, i)) for i in indices]:
            self.wait_for_reply(msg_id)
            self.wait_for_idle(msg_id)
        return milliseconds_since(started) / len(indices)

    def complete(self, kind, i):
        started = time.perf_counter()
        if not self.wait_for_reply(self.client.complete(self.code(kind, i)))["matches"]:
            raise RuntimeError(f"{self.name} has no completion for {self.cells[kind]}")
        return milliseconds_since(started)

    def stop(self):
        atexit.unregister(self.stop)
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)


def medians_in_turns(kernels, action, kind, indices):
    times = [[action(kernel, kind, i) for kernel in kernels] for i in indices]
    return {kernel.name: statistics.median(column) for kernel, column in zip(kernels, zip(*times))}


def start_times(names, folder, starts):
    times = {name: [] for name in names}
    for _ in range(starts + 1):
        for name in names:
            kernel = Kernel(name, folder)
            times[name].append(kernel.start_ms)
            kernel.stop()
    # The first start of each only fills the disk cache.
    return {name: statistics.median(values[1:]) for name, values in times.items()}


def ready_kernel(name, folder):
    kernel = Kernel(name, folder)
    # By now the subscription to IOPub, which the first request may have overtaken, is in place.
    time.sleep(0.5)
    kernel.run("setup", 0)
    return kernel


def request_times(names, folder):
    kernels = [ready_kernel(name, folder) for name in names]
    rows = {
        "Declaring cell": medians_in_turns(kernels, Kernel.run, "declaring", range(200)),
        "Trivial cell after 200 others": medians_in_turns(kernels, Kernel.run, "trivial", range(SAMPLES)),
        "Completion of a member": medians_in_turns(kernels, Kernel.complete, "member", range(SAMPLES)),
        "Completion of a variable": medians_in_turns(kernels, Kernel.complete, "name", range(SAMPLES)),
    }
    batches = [range(start, start + 20) for start in range(200, 300, 20)]
    typescript = [kernel for kernel in kernels if kernel.cells is TYPESCRIPT]
    rows |= {
        "Declaring cell, 20 sent at once": medians_in_turns(kernels, Kernel.run_all, "declaring", batches),
        "Typed function of 40 lines": medians_in_turns(typescript, Kernel.run, "function", range(FEW_SAMPLES)),
        "Import of a Node module": medians_in_turns(typescript, Kernel.run, "import", range(FEW_SAMPLES)),
        "Tensor operators, back to back": medians_in_turns(kernels[:1], Kernel.run, "tensor", range(FEW_SAMPLES)),
    }
    for kernel in kernels:
        kernel.stop()
    return rows


def growth(folder):
    """Declaring cells 6 to 15 of new kernels against cells 996 and up of an old one, in turns."""
    old = ready_kernel("warpbook", folder)
    for i in range(993):
        old.run("declaring", i)
    early, late = [], []
    for round_ in range(5):
        new = ready_kernel("warpbook", folder)
        for i in range(3):
            new.run("declaring", i)
        for i in range(3, 13):
            early.append(new.run("declaring", i))
            late.append(old.run("declaring", 1000 + 10 * round_ + i))
        new.stop()
    old.stop()
    return {"Cell 10": {"warpbook": statistics.median(early)}, "Cell 1,000": {"warpbook": statistics.median(late)}}


def interrupt_times(folder):
    """From the interrupt until a trivial cell has run behind the stopped one."""
    kernel = ready_kernel("warpbook", folder)

    def time_once(loop):
        msg_id = kernel.client.execute(loop)
        time.sleep(1)
        started = time.perf_counter()
        kernel.manager.interrupt_kernel()
        reply = kernel.client.get_shell_msg(timeout=TIMEOUT)["content"]
        if reply.get("ename") != "InterruptError":
            raise RuntimeError(f"{loop} ended by itself: {reply}")
        kernel.wait_for_idle(msg_id)
        kernel.run("trivial", 0)
        return milliseconds_since(started)

    rows = {label: {"warpbook": statistics.median(time_once(loop) for _ in range(5))} for label, loop in LOOPS.items()}
    kernel.stop()
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--deno", default=shutil.which("deno"), help="Deno is left out if it is not found")
    parser.add_argument("--starts", type=int, default=7)
    parser.add_argument("--json", type=Path)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        os.environ["JUPYTER_DATA_DIR"] = os.environ["IPYTHONDIR"] = folder
        os.environ["JUPYTER_PREFER_ENV_PATH"] = "0"
        names = register_kernels(folder, options.deno)
        rows = {"Start to first result": start_times(names, folder, options.starts)}
        rows |= request_times(names, folder) | growth(folder) | interrupt_times(folder)

    print(f"| Median, ms | {' | '.join(names)} |\n|---|{'---|' * len(names)}")
    for label, row in rows.items():
        print(f"| {label} | {' | '.join(f'{row[name]:.1f}' if name in row else '' for name in names)} |")
    print(f"\n{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}")
    if options.json:
        options.json.write_text(json.dumps(rows, indent=2))


if __name__ == "__main__":
    main()
