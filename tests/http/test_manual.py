"""Runs a page's shell blocks in order, as a reader would. A block ends by printing the JSON shown after it."""

import json
import re
import subprocess

import pytest
from conftest import PATIENCE, ROOT

EXAMPLE = re.compile(r"^```sh\n(.*?)^```\n(?:```json\n(.*?)^```)?", re.MULTILINE | re.DOTALL)
SEPARATOR = "-- end of block --"


def json_values(text):
    values, decoder = [], json.JSONDecoder()
    while text := text.lstrip():
        value, end = decoder.raw_decode(text)
        values.append(value)
        text = text[end:]
    return values


def run_page(server, page):
    """Yields what each block printed beside what the page shows."""
    blocks = [block for block in EXAMPLE.findall((ROOT / page).read_text()) if not block[0].startswith("make ")]
    script = "".join(f"{commands}echo '{SEPARATOR}'\n" for commands, _ in blocks)
    script = "set -eo pipefail\n" + script.replace("localhost:7171", f"localhost:{server.port}")
    run = subprocess.run(["bash", "-c", script], capture_output=True, text=True, timeout=2 * PATIENCE, check=False)
    assert run.returncode == 0, run.stderr
    for printed, (_, shown) in zip(run.stdout.split(SEPARATOR), blocks, strict=False):
        if shown:
            yield printed, json_values(shown)


def test_the_readme_gets_to_a_first_result(server):
    [(printed, shown)] = run_page(server, "README.md")
    assert json_values(printed)[-1:] == shown


def test_each_recipe_prints_what_the_cookbook_shows(server):
    recipes = list(run_page(server, "docs/cookbook.md"))
    assert len(recipes) == (ROOT / "docs/cookbook.md").read_text().count("\n## ")
    for printed, shown in recipes:
        assert printed.lstrip()[0] in "[{", printed
        assert json_values(printed) == shown


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
