import argparse
import json
import subprocess
from pathlib import Path

import pytest

from interestingness.core import text
from reducer.cli import doctor
from reducer.options import Options

SETUP = Path(__file__).parents[2] / "scripts" / "setup"


def test_this_machine_is_ready(capsys):
    assert doctor.run(argparse.Namespace(json=True), Options()) == 0
    found = {part["name"] for part in json.loads(capsys.readouterr().out)["parts"] if part["found"]}
    assert found >= {"plain C", "offloading Fortran", "host guards", "ptxas", "cvise"}


def test_a_bare_machine_is_told_what_to_install(folder, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(folder))
    assert doctor.run(argparse.Namespace(json=False), Options()) == 2
    printed = capsys.readouterr().out
    assert "apt-get install gcc gcc-offload-nvptx" in printed
    assert "apt-get install cvise" in printed


@pytest.mark.parametrize(
    ("smi", "extra"),
    [
        ("exit 9", "cu13"),
        ("echo '580.178.04, 9.0'; echo '580.178.04, 12.0'", "cu13"),
        ("echo '580.178.04, 9.0'; echo '580.178.04, 6.1'", "cu12"),
        ("echo '535.104.05, 8.6'", "cu12"),
        ('[ "$1" = -L ]', "cu12"),
    ],
)
def test_setup_picks_the_cuda_release_for_the_driver_and_the_cards(folder, smi, extra):
    text.write(folder / "nvidia-smi", f"#!/bin/sh\n{smi}\n")
    (folder / "nvidia-smi").chmod(0o755)
    command = ["bash", "-c", 'source "$1"; PATH=$2:$PATH; choose_cuda', "bash", SETUP, folder]
    assert subprocess.check_output(command, text=True) == f"{extra}\n"
