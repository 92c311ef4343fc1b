"""Releases of ptxas.  pip is given a folder of small wheels, and no index."""

import zipfile

import pytest

from interestingness.compilers import releases
from interestingness.compilers.ptxas import find_ptxas
from interestingness.core.errors import UserError
from reducer.report.trial import Answer
from reducer.report.versions import Release, compare_releases, conclude
from tests.conftest import EXAMPLES
from tests.report.support import NEGATION_PTX, examine

PTXAS = """\
#!/bin/sh
case $* in
  --version) echo 'Cuda compilation tools, V{version}' ;;
  probe.ptx) echo "Unsupported .version 99.0; current version is '7.8'" ;;
  *) grep -q '^.version 7.8' module.ptx || exit 1; {action} ;;
esac
"""


def write_ptxas(path, version, action):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(PTXAS.format(version=version, action=action))
    path.chmod(0o755)
    return str(path)


@pytest.fixture(autouse=True)
def wheels(folder, monkeypatch):
    (folder / "wheels").mkdir()
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder / "wheels"))
    return folder / "wheels"


def test_a_wheel_is_fetched_once(wheels, folder):
    stem = "nvidia_cuda_nvcc_cu12-12.1.105"
    path = wheels / f"{stem}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr("nvidia/cuda_nvcc/bin/ptxas", PTXAS.format(version="12.1.105", action=":"))
        wheel.writestr(
            f"{stem}.dist-info/METADATA",
            "Metadata-Version: 2.1\nName: nvidia-cuda-nvcc-cu12\nVersion: 12.1.105\n",
        )
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
    ptxas = releases.open_release("12.1")
    assert (ptxas.version, ptxas.path) == ("12.1.105", str(folder / "cache/reduce-nvptx/ptxas/12.1/ptxas"))
    path.unlink()
    assert releases.open_release("12.1") == ptxas


def test_the_table_names_the_first_bad_and_the_first_fixed_release(folder):
    ptx, lab = examine("reduced.ptx", (EXAMPLES / "no-gpu/ptxas-segv.ptx").read_text())
    actions = {
        "12.10.1": ":",
        "12.1.5": ":",
        "12.4.1": "kill -SEGV $$",
        "11.7.1": "echo 'fatal : old'; exit 1",
    }
    paths = [write_ptxas(folder / name / "bin/ptxas", name, action) for name, action in actions.items()]
    rows = compare_releases(ptx, lab, [*paths[1:], str(folder / "12.10.1"), "12.2"])
    assert [(row.version, row.answer) for row in rows] == [
        ("11.7.1", Answer.UNUSABLE),
        ("12.1.5", Answer.PASSES),
        ("12.2", Answer.NOT_TRIED),
        ("12.4.1", Answer.FAILS),
        ("12.10.1", Answer.PASSES),
    ]
    assert "pip could not fetch" in rows[2].remark
    assert conclude(rows) == "First bad release: 12.4.1. First fixed release: 12.10.1."


def test_a_conclusion_claims_no_more_than_was_seen():
    assert conclude([Release("12.0", Answer.FAILS)]) == (
        "First bad release: 12.0 (the oldest that could be tried). First fixed release: none of these."
    )
    assert conclude([Release("12.0", Answer.NOT_TRIED)]).startswith(
        "None of the releases that could be tried"
    )


def test_what_is_neither_a_release_nor_a_ptxas_is_refused():
    assert releases.choose_releases(()) == releases.KNOWN_RELEASES
    for asked in ("twelve", "12", "--pre", "/bin/true"):
        with pytest.raises(UserError):
            releases.choose_releases(["12.4", asked])


def test_the_real_ptxas_lowers_only_a_version_that_is_too_new():
    ptxas = find_ptxas()
    assert releases.fit_version(NEGATION_PTX, ptxas) == NEGATION_PTX
    fitted = releases.fit_version(NEGATION_PTX.replace(".version 8.0", ".version 42.0"), ptxas)
    assert releases.assemble(ptxas, fitted, 4, "sm_90", 60).startswith(b"\x7fELF")
