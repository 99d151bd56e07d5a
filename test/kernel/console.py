"""Types into jupyter console on a terminal, as a user would. Each argument pair is what to await and what to type."""

import sys
from pathlib import Path

import pexpect

console = pexpect.spawn(
    str(Path(sys.executable).with_name("jupyter-console")),
    ["--kernel=warpbook", "--no-confirm-exit"],
    encoding="utf-8",
    timeout=60,
)
for awaited, typed in zip(sys.argv[1::2], sys.argv[2::2]):
    console.expect(awaited)
    print(console.after)
    console.send(typed)
console.expect(pexpect.EOF)
