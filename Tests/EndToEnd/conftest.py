from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pcscd
import pytest
from harness import Seshell


@pytest.fixture
def seshell(tmp_path: Path) -> Seshell:
    """The program on the virtual element, in a new home."""
    return Seshell(tmp_path / "home")


@pytest.fixture
def host(seshell: Seshell, tmp_path: Path) -> Iterator[Seshell]:
    """The program with no reader named, in the same home, and a private pcscd with two empty readers."""
    with pcscd.daemon(tmp_path / "readers"):
        yield replace(seshell, reader=None)
