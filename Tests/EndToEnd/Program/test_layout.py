"""What docs/architecture.md says of the floors, where the compiler cannot hold it."""

import re
from pathlib import Path

SOURCES = Path(__file__).parents[3] / "Sources"
FLOORS = ["Base", "Links", "Card", "Element", "Session", "Issuing", "Work", "Front"]
MODULES = {
    folder.name: folder
    for floor in FLOORS
    for folder in (SOURCES / floor).iterdir()
    if folder.name != "System"
}


def floor_of(module: str) -> str:
    return MODULES[module].parent.name


def imports_of(module: str) -> set[str]:
    text = "\n".join(file.read_text() for file in MODULES[module].rglob("*.swift"))
    return set(re.findall(r"^(?:@\w+ |\w+ )?import (\w+)", text, re.MULTILINE))


def importers_of(wanted: str) -> set[str]:
    return {module for module in MODULES if wanted in imports_of(module)}


def test_every_folder_is_a_floor() -> None:
    assert sorted(folder.name for folder in SOURCES.iterdir()) == sorted(FLOORS)


def test_no_module_imports_from_a_higher_floor() -> None:
    upward = [
        (module, imported)
        for module in MODULES
        for imported in imports_of(module) & MODULES.keys()
        if FLOORS.index(floor_of(imported)) > FLOORS.index(floor_of(module))
    ]
    assert upward == []


def test_the_host_and_the_card_share_no_globalplatform_code() -> None:
    assert "GlobalPlatform" not in imports_of("VirtualElement") | imports_of("JavaCardVM")
    users = importers_of("VirtualElement") | importers_of("JavaCardVM")
    assert {floor_of(module) for module in users} == {"Element", "Work", "Front"}


def test_system_calls_and_readline_each_have_one_module() -> None:
    assert importers_of("Glibc") | importers_of("CPlatform") == {"Platform"}
    assert importers_of("Foundation") == set()
    assert importers_of("CReadline") == {"Console"}
