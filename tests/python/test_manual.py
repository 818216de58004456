"""The manual's links hold, and its references leave out no route or command."""

import re
import subprocess
from pathlib import Path

import httpx

from testnet import binary

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"


def prose(page: Path) -> str:
    """The page without its blocks of code."""
    return re.sub(r"^(`{3,}).*?^\1$", "", page.read_text(), flags=re.M | re.S)


def anchors(page: Path) -> set[str]:
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_holds():
    broken = []
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *DOCS.glob("*.md")]:
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in DOCS.glob("*.md") if f"(docs/{page.name})" not in readme] == []


def test_the_reference_has_every_route_and_no_other(testnet):
    paths = httpx.get(f"{testnet.apis[0]}/openapi.json", timeout=60).json()["paths"]
    served = {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}
    assert set(re.findall(r"`((?:GET|POST) /[^`?]*)", prose(DOCS / "http.md"))) == served


def test_the_reference_has_every_command():
    usage = subprocess.run([binary(), "--help"], capture_output=True, text=True, check=True).stdout
    commands = re.findall(r"^  ([a-z]+) {2,}", usage, re.M)
    assert "validate" in commands
    reference = prose(DOCS / "cli.md")
    assert [command for command in commands if f"`{command}`" not in reference] == []
