"""The manual agrees with the code, and with itself."""

import re
import runpy

from omicast.methods.registry import METHODS, method_class
from omicast.paths import WORKFLOW

DOCS = WORKFLOW / "docs"


def test_the_reference_of_keys_is_that_of_the_schema():
    written = runpy.run_path(str(DOCS / "keys.py"))["page"]()
    assert (DOCS / "keys.md").read_text() == written, "Run: python docs/keys.py"


def test_every_option_of_a_method_is_on_its_page():
    for name in METHODS:
        text = "".join(page.read_text() for page in (DOCS / "methods.md", *DOCS.glob(f"methods/{name}.md")))
        assert [key for key in method_class(name).model_fields if not re.search(rf"\b{key}[`:]", text)] == [], name


def test_every_link_leads_to_a_page_and_a_heading():
    def anchors(page):
        titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    broken = []
    for page in [*WORKFLOW.glob("*.md"), *WORKFLOW.glob("config/*.md"), *DOCS.rglob("*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []
