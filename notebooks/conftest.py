"""Lets stock `pytest --nbval` compare notebooks that were recorded on another device. Copy it beside your own."""

import os
from pathlib import Path

import pytest


def pytest_collectstart(collector):
    if not hasattr(collector, "skip_compare"):
        return
    # The JSON form of a display has more digits than devices agree on. Its text and HTML are still compared.
    collector.skip_compare += ("application/vnd.warpbook+json",)
    options = collector.config.option
    options.nbval_sanitize_with = options.nbval_sanitize_with or str(Path(__file__).with_name("sanitize.cfg"))


def pytest_runtest_setup(item):
    tags = item.cell.metadata.get("tags", []) if hasattr(item, "cell") else []
    if "needs-gpu" in tags and not os.environ.get("WARPBOOK_DEVICE", "").startswith("cuda"):
        pytest.skip("needs a GPU: set WARPBOOK_DEVICE=cuda")
