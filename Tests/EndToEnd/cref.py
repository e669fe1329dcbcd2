"""Fills in Tests/Applets/Rules/answers.txt from cref, the Java Card 2.2.2 reference implementation.

Usage: JC222_HOME=KIT Scripts/isolate python3 Tests/EndToEnd/cref.py

cref is a 32-bit program (libc6-i386), and listens on every interface, hence the namespace. It runs the
committed CAP files, with only the imported API versions lowered to its own.
"""

import os
import re
import subprocess
import tempfile
import time
import zipfile
from pathlib import Path

APPLETS = Path(__file__).resolve().parents[1] / "Applets"
ANSWERS = APPLETS / "Rules/answers.txt"
LOAD_ORDER = [
    "Header",
    "Directory",
    "Import",
    "Applet",
    "Class",
    "Method",
    "StaticField",
    "Export",
    "ConstantPool",
    "RefLocation",
]
SELECT_INSTALLER = "00A4040009A00000006203010801"
# The module and the AID of each instance.
INSTANCES = [
    ("F053455354100001", "F053455354100001"),
    ("F053455354100001", "F053455354100002"),
    ("F053455354110001", "F053455354110001"),
]


def components(cap: Path) -> list[bytes]:
    with zipfile.ZipFile(cap) as archive:
        found = {Path(name).stem: archive.read(name) for name in archive.namelist() if name.endswith(".cap")}
    # javacard.framework and javacard.security are at 1.3.
    found["Import"] = re.sub(rb"(?s).(\x01\x07\xa0\0\0\0\x62\x01[\x01\x02])", b"\x03\\1", found["Import"])
    return [found[name] for name in LOAD_ORDER if name in found]


def loading(package: list[bytes]) -> list[str]:
    """The commands that cref's own installer takes in place of LOAD."""
    commands = ["80B00000"]
    for component in package:
        tag = f"{component[0]:02X}"
        blocks = [component[start : start + 32] for start in range(0, len(component), 32)]
        commands += [f"80B2{tag}00", *(f"80B4{tag}00{prefixed(b.hex())}" for b in blocks), f"80BC{tag}00"]
    return [*commands, "80BA0000"]


def installing(module: str, instance: str) -> str:
    return "80B80000" + prefixed(prefixed(module) + prefixed(prefixed(instance) + "010000"))


def prefixed(data: str) -> str:
    return f"{len(data) // 2:02X}{data}"


def is_extended(command: str) -> bool:
    return len(command) >= 14 and command[8:10] == "00"


def script_line(command: str) -> str:
    """apdutool wants Lc and Le always, and leaves out those that are zero."""
    body = bytes.fromhex(command)[4:]
    width = 2 if is_extended(command) else 1
    body = body[width - 1 :]
    count = int.from_bytes(body[:width]) if len(body) > width else 0
    data, le = (body[width : width + count], body[width + count :]) if count else (b"", body)
    fields = bytes.fromhex(command[:8]) + count.to_bytes(width) + data + (le or bytes(width))
    return f"extended {'on' if width == 2 else 'off'};\n" + " ".join(f"0x{b:02X}" for b in fields) + ";\n"


def session(commands: list[str], folder: Path) -> list[str]:
    """The answers in one power cycle. The card's memory stays in `folder` for the next."""
    kit, memory, script = Path(os.environ["JC222_HOME"]), folder / "memory", folder / "script"
    script.write_text("powerup;\n" + "".join(map(script_line, commands)) + "powerdown;\n")
    start = ["-i", str(memory)] if memory.exists() else []
    quiet = subprocess.DEVNULL
    with subprocess.Popen([kit / "bin/cref", *start, "-o", memory], stdout=quiet, stderr=quiet) as card:
        try:
            while ":2341 " not in Path("/proc/net/tcp").read_text() and card.poll() is None:
                time.sleep(0.01)
            tool = ["java", "-cp", f"{kit}/lib/*", "com.sun.javacard.apdutool.Main", "-nobanner", "-noatr"]
            log = subprocess.run([*tool, script], capture_output=True, text=True, timeout=300)
            card.wait(10)
        finally:
            card.kill()
    found = re.findall(r"Le: \w+,([ \w,]*) SW1: (\w\w), SW2: (\w\w)", log.stdout)
    assert len(found) == len(commands), log.stdout[-2000:] + log.stderr
    answers = [re.sub("[ ,]", "", "".join(parts)).upper() for parts in found]
    # After an extended command, the log's Le goes on for two more bytes.
    return [a[4:] if is_extended(c) else a for c, a in zip(commands, answers, strict=True)]


def main() -> None:
    setup = [SELECT_INSTALLER]
    for name in ["Library", "Rules", "Peer"]:
        setup += loading(components(APPLETS / name / f"{name}.cap"))
    setup += [installing(module, instance) for module, instance in INSTANCES]
    parts = []
    with tempfile.TemporaryDirectory() as temporary:
        refused = [a for a in session(setup, Path(temporary)) if not a.endswith("9000")]
        assert not refused, refused
        for part in ANSWERS.read_text().split("\nreset\n"):
            lines = part.split("\n")
            exchanges = {i: m for i, text in enumerate(lines) if (m := re.match(r"(\w+)[^#]*(#.*)?", text))}
            answers = session([match[1] for match in exchanges.values()], Path(temporary))
            for (index, match), answer in zip(exchanges.items(), answers, strict=True):
                lines[index] = f"{match[1]} {answer}  {match[2] or ''}".rstrip()
            parts.append("\n".join(lines))
    ANSWERS.write_text("\nreset\n".join(parts))


if __name__ == "__main__":
    main()
