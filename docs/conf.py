"""Sphinx's settings. The source folder is the checkout, so links work there and on the site."""

import re

project = "streamsim"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**", "examples/*/README.md"]
exclude_patterns = [".*", "build"]

myst_heading_anchors = 4
smartquotes = False  # which would spoil options and quoted values
suppress_warnings = ["misc.highlighting_failure"]  # such a block is shown as plain text
default_role = "code"
autodoc_typehints = "none"
autodoc_member_order = "bysource"
autodoc_default_options = {
    # Inherited methods are listed, except those of these bases.
    "inherited-members": "object, tuple, BaseException, Struct, Rule, Restorable, Base, Estimator",
    # Only the engine and the Kafka worker call these.
    "exclude-members": "runner, sharing, ranking, resolved_defaults, costs, reconfigure",
}
napoleon_use_ivar = True

html_theme = "furo"
html_title = "streamsim"
html_show_copyright = False
html_copy_source = False

SIDEBAR = {
    "Tutorials": r"docs/tutorials/[^/]+",
    "Guides": r"docs/guides/[^/]+|examples/fleet/README",
    "Reference": r"docs/reference/[^/]+",
    "API": r"docs/reference/api/[^/]+",
    "Project": r"README|CHANGELOG|examples/data/README",
}


def add_sidebar(app, name, source):
    """List each folder's pages in the order in which the index links to them."""
    if name != root_doc:
        return
    index = source[0]
    for caption, folder in SIDEBAR.items():
        pages = sorted(page for page in app.env.found_docs if re.fullmatch(folder, page))
        pages.sort(key=lambda page: len(index.partition(f"({page.removeprefix('docs/')}.")[0]))
        entries = "".join(f"/{page}\n" for page in pages)
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{entries}```\n"


def setup(app):
    app.connect("source-read", add_sidebar)
