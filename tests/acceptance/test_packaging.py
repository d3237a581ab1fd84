"""Installed outside the checkout, as a wheel or from a git URL, the board serves."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import httpx
import pytest

from tests.support.boards import Place
from tests.support.servers import Server

CHECKOUT = Path(__file__).parents[2]
LAYERS = ("domain", "projections", "application", "infrastructure", "interfaces")


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    """A repository of the working tree's files, less what git ignores."""
    if not shutil.which("git"):
        pytest.skip("git is missing: install git (apt, dnf, brew)")
    copy = tmp_path / "source"
    shutil.copytree(CHECKOUT, copy, ignore=shutil.ignore_patterns(".git", ".venv", "__pycache__", ".*_cache", "build"))
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for step in (["init"], ["add", "."], ["commit", "--no-verify", "-m", "Copy"], ["clean", "-fdx"]):
        run(*git, *step, cwd=copy)
    return copy


@pytest.mark.parametrize("form", ["wheel", "git"])
def test_an_installed_copy_serves(source, tmp_path, form):
    files = run("git", "ls-files", *LAYERS, cwd=source).splitlines()
    home, pip = tmp_path / "venv", [sys.executable, "-m", "pip", "--disable-pip-version-check"]
    venv.create(home, symlinks=True)
    package = f"git+{source.as_uri()}"
    if form == "wheel":
        run(*pip, "wheel", "--no-deps", source, cwd=tmp_path)
        (package,) = tmp_path.glob("callboard-*.whl")
    run(*pip, "--python", home / "bin/python", "install", "--no-deps", "--no-compile", package, cwd=tmp_path)
    shutil.rmtree(source)

    (site,) = home.glob("lib/*/site-packages")
    assert {path.name.partition("-")[0] for path in site.iterdir()} == {"callboard"}
    assert [name for name in files if not (site / "callboard" / name).exists()] == []
    # This lends the libraries. Python reads no .pth file in a folder added so, which keeps the editable install out.
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    probe = "import callboard.interfaces as found; print(found.__file__)"
    assert Path(run(home / "bin/python", "-c", probe, cwd=tmp_path).strip()).is_relative_to(site)

    with Server(Place(tmp_path / "data", None), program=home / "bin/callboard") as server:
        headers = {"Authorization": f"Bearer {server.agent_secret}"}
        assert httpx.post(f"{server.url}/v1/tasks", headers=headers, json={"title": "Hello"}).json()["number"] == 1
        assert "text/html" in httpx.get(server.url, follow_redirects=True).raise_for_status().headers["content-type"]
        assert httpx.get(f"{server.url}/v1/openapi.json").json()["info"]["title"] == "Callboard"
