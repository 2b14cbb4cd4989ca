"""The manual stays short, and its links lead somewhere."""

import re

from support.harness import ROOT

PAGES = sorted(ROOT.glob("docs/*.md"))
LINK = re.compile(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_manual_is_at_most_twenty_thousand_words():
    assert 0 < sum(len(page.read_text().split()) for page in PAGES) <= 20_000


def test_each_link_leads_to_a_file_and_a_heading():
    pages = *PAGES, ROOT / "README.md", ROOT / "CHANGELOG.md"
    links = [(page, *link) for page in pages for link in LINK.findall(page.read_text())]
    assert links
    for page, path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"
