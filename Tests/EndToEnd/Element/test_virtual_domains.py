"""The virtual element's issuer domain under other AIDs, and the install parameters that the card takes."""

from dataclasses import replace
from pathlib import Path

import pytest
from harness import ISSUE, ROOT, Seshell

DEFAULT, VISA = "A000000151000000", "A000000003000000"
ECHO_CAP, ECHO = str(ROOT / "Tests/Applets/Echo/Echo.cap"), "F053455354010001"
ECHO_PACKAGE = ECHO[:-2]
TENANT = "F0000000D0"
GPSHELL_SCRIPT = f"""mode_211
establish_context
card_connect
select -AID {VISA}
open_sc -security 1 -key 404142434445464748494A4B4C4D4E4F
get_status -element 40
"""


def prefixed(*values: str) -> str:
    return "".join(f"{len(value) // 2:02X}{value}" for value in values)


def issuer_domain(seshell: Seshell) -> str:
    """The AID in the answer to an empty SELECT."""
    fci = bytes.fromhex(seshell.json("-c", "raw; 00A4040000")[-1]["data"])
    assert fci[2] == 0x84
    return fci[4 : 4 + fci[3]].hex().upper()


def managing(*commands: str) -> list[str]:
    """The arguments that send commands to the issuer domain in one secure channel."""
    return ["--yes", "-c", "; ".join(["raw", "00A4040000", "secure open", *commands])]


def store_data(data: str) -> str:
    return "80E29000" + prefixed(data)


def install(load_file: str, module: str, instance: str, privileges: str, parameters: str) -> str:
    return "80E60C00" + prefixed(prefixed(load_file, module, instance, privileges, parameters, ""))


def install_domain(own: str, instance: str = TENANT) -> str:
    return install("A0000001515350", "A000000151535041", instance, "80", "C9" + prefixed(own))


@pytest.mark.parametrize("options", [[], ["--scp", "02"]])
def test_a_gpshell_script_runs_on_a_card_with_its_domain(
    seshell: Seshell, tmp_path: Path, options: list[str]
) -> None:
    script = tmp_path / "list.txt"
    script.write_text(GPSHELL_SCRIPT)
    seshell.run("virtual", "create", "default", "--domain", VISA, *options)
    seshell.run("gp", "install", ECHO_CAP)
    assert ECHO in seshell.run("run", str(script)).stdout
    assert seshell.error("-c", f"raw; select {DEFAULT}", code=1)["sw"] == "6A82"


@pytest.mark.parametrize("aid", ["A0000001510000", "A000000018434D00", "F000000001"])
def test_a_credential_is_issued_under_any_issuer_domain(seshell: Seshell, aid: str) -> None:
    seshell.run("virtual", "create", "default", "--domain", aid, "--scp", "02")
    assert issuer_domain(seshell) == aid
    seshell.run("-c", ISSUE)
    assert seshell.names() == ["Office"]


@pytest.mark.parametrize(
    "aid", ["A0000001", "visa", "A0000001515350", "A00000015143525300", "A0000000620101"]
)
def test_an_issuer_domain_needs_an_aid_of_its_own(seshell: Seshell, aid: str) -> None:
    assert seshell.error("virtual", "create", "bad", "--domain", aid, code=2)["code"] == "invalidInput"
    assert seshell.json("virtual", "list")[0]["cards"] == []


@pytest.mark.parametrize("grouping", ["", "00700A"])
def test_store_data_renames_the_issuer_domain(seshell: Seshell, grouping: str) -> None:
    seshell.run("-c", f"gp install {ECHO_CAP}; gp create-domain {TENANT}; virtual snapshot before")
    rename = store_data(grouping + "4F" + prefixed(VISA))
    # The channel goes on, and what belonged to the domain still does.
    listing = seshell.json(*managing(rename, "80F24002024F00", "80F22002024F00"))[-2:]
    assert all("CC08" + VISA in page["data"] and DEFAULT not in page["data"] for page in listing)
    assert issuer_domain(seshell) == VISA
    seshell.run("-c", "virtual snapshot after; virtual restore after --card copy")
    copy = replace(seshell, reader="virtual:copy")
    assert issuer_domain(copy) == VISA
    copy.run("--yes", "gp", "delete", ECHO)
    seshell.run("--yes", "virtual", "restore", "before")
    assert issuer_domain(seshell) == DEFAULT


def test_the_issuer_domains_old_aid_is_free_for_another_domain(seshell: Seshell) -> None:
    seshell.run(*managing(store_data("4F" + prefixed(VISA)), install_domain("", DEFAULT)))
    assert issuer_domain(seshell) == VISA
    seshell.run(*managing("80E40000" + prefixed("4F" + prefixed(DEFAULT))))
    seshell.run(*managing(store_data("4F" + prefixed(DEFAULT))))
    assert issuer_domain(seshell) == DEFAULT
    seshell.run("gp", "install", ECHO_CAP)


@pytest.mark.parametrize(
    ("data", "status"),
    [
        ("4F" + prefixed(ECHO), "6985"),
        ("4F" + prefixed(ECHO_PACKAGE), "6985"),
        ("4F04A0000000", "6A80"),
        ("4F" + prefixed(VISA) + "CF0100", "6A80"),
    ],
)
def test_a_refused_rename_changes_nothing(seshell: Seshell, data: str, status: str) -> None:
    seshell.run("gp", "install", ECHO_CAP)
    assert seshell.error(*managing(store_data("420199" + data)), code=1)["sw"] == status
    assert issuer_domain(seshell) == DEFAULT
    assert seshell.json("-c", "raw; 00CA004200")[-1]["data"] == "00000000"


def test_a_supplementary_domain_cannot_be_renamed(seshell: Seshell) -> None:
    seshell.run("gp", "create-domain", TENANT)
    steps = f"raw; select {TENANT}; secure open; {store_data('4F' + prefixed(VISA))}"
    assert seshell.error("--yes", "-c", steps, code=1)["sw"] == "6A80"


@pytest.mark.parametrize("own", ["81020255", "81020370", "81020105", "810102", "8100", "8102021581020255"])
def test_a_domain_with_a_channel_that_the_card_lacks_is_refused(seshell: Seshell, own: str) -> None:
    seshell.run("virtual", "create", "default", "--scp", "02")
    error = seshell.error(*managing(install_domain(own)), code=1)
    assert error["sw"] == "6A80" and "offers 0215 and 0360" in error["message"]
    seshell.run(*managing(install_domain("8102021581020360820120")))


def test_system_and_toolkit_parameters_stand_beside_an_applets_own(seshell: Seshell) -> None:
    seshell.run("gp", "load", ECHO_CAP)
    quotas = "EF" + prefixed("C7020100C8020400")
    toolkit = "EA" + prefixed("80" + prefixed("01000F0100000003B0000100") + "810400010000")
    assert seshell.error(*managing(install(ECHO_PACKAGE, ECHO, ECHO, "00", toolkit)), code=1)["sw"] == "6A80"
    seshell.run(*managing(install(ECHO_PACKAGE, ECHO, ECHO, "00", quotas + "C900" + toolkit)))
    seshell.run("-c", f"raw; select {ECHO}")
