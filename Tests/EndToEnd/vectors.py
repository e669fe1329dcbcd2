"""Other people's recordings and published vectors, which are kept beside the checkout and not in it."""

import json
import os
from typing import Any

import pytest
from harness import ROOT

FOLDER = ROOT.parent / "shared/vectors"
# SESHELL_REQUIRE_VECTORS turns a skip into a failure.
ARE_EXPECTED = FOLDER.exists() or "SESHELL_REQUIRE_VECTORS" in os.environ
ABSENCE = "The recordings in ../shared/vectors are absent."


def load(name: str) -> Any:
    """One file's contents. It skips the test where the recordings are not expected."""
    if not ARE_EXPECTED:
        pytest.skip(ABSENCE)
    return json.loads((FOLDER / name).read_text())
