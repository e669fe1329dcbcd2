"""A small disk that a test can fill or protect. It works only under Scripts/isolate."""

import errno
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Disk:
    path: Path

    def remount(self, options: str) -> None:
        subprocess.run(["mount", "-o", f"remount,{options}", self.path], check=True)

    @contextmanager
    def read_only(self) -> Iterator[None]:
        self.remount("ro")
        yield
        self.remount("rw")

    @contextmanager
    def full(self, spare: int = 0) -> Iterator[None]:
        """Leaves only `spare` bytes free."""
        filler = self.path / "filler"
        with filler.open("wb", buffering=0) as file:
            try:
                while True:
                    file.write(bytes(1 << 20))
            except OSError as error:
                assert error.errno == errno.ENOSPC
            file.truncate(file.tell() - spare)
        yield
        filler.unlink()


@contextmanager
def mounted(path: Path, size: str) -> Iterator[Disk]:
    path.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", path], check=True)
    try:
        yield Disk(path)
    finally:
        subprocess.run(["umount", "--lazy", path], check=True)
