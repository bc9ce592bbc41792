# SPDX-License-Identifier: GPL-2.0
"""Each relative link in the documentation leads to a file, and to a heading in it."""

import re

from pevdev import paths

PAGES = sorted([*paths.CHECKOUT.glob("*.md"), *paths.CHECKOUT.glob("docs/**/*.md")])


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    """As GitHub and GitLab make them of the headings."""
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"(?m)^#+ (.+)", prose(page))}


def broken_links(page):
    for link in re.findall(r"\]\((?![a-z]+:)([^)\s]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or anchor and anchor not in anchors(target):
            yield link


def test_every_link_resolves():
    assert paths.CHECKOUT / "docs/guides/ci.md" in PAGES
    assert [f"{page.relative_to(paths.CHECKOUT)}: {link}"
            for page in PAGES for link in broken_links(page)] == []


def test_a_missing_file_and_a_missing_heading_are_found(tmp_path):
    (tmp_path / "other.md").write_text("## `pevctl accept [BOOT]`\n\n```sh\n# comment\n```\n")
    (tmp_path / "page.md").write_text(
        "# Top\n\n[a](#top) [b](other.md#pevctl-accept-boot) [c](https://example.org/#x)\n"
        "[d](gone.md) [e](#bottom) [f](other.md#comment)\n")

    assert list(broken_links(tmp_path / "page.md")) == ["gone.md", "#bottom", "other.md#comment"]
