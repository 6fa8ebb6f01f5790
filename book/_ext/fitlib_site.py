"""Load the site's other extensions, and adjust the theme."""

from typing import Any

from sphinx.application import Sphinx

EXTENSIONS = [
    "cells",
    "download",
    "icons",
    "links",
    "maths",
    "outputs",
    "repository",
    "search",
]


def drop_thebe(
    app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any
) -> None:
    """Jupyter Book always loads Thebe's scripts, and they throw even when Thebe is off."""
    for key in ("script_files", "css_files"):
        context[key][:] = [
            file
            for file in context[key]
            if "thebe" not in f"{file.filename} {file.attributes.get('body')}"
        ]


def name_toggles(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any
) -> None:
    """Let a folded cell be known by the words on it, so that voice control can open it."""
    if "body" in context:
        context["body"] = context["body"].replace(
            ' aria-label="Toggle hidden content"', ""
        )


def add_top_button(
    app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any
) -> None:
    """In the header: the theme's own button floats over the figures."""
    context["header_buttons"].append(
        {
            "type": "javascript",
            "javascript": "window.scrollTo(0, 0)",
            "tooltip": "Back to top",
            "icon": "fas fa-arrow-up",
        }
    )


def setup(app: Sphinx) -> dict[str, bool]:
    for extension in EXTENSIONS:
        app.setup_extension(f"fitlib_{extension}")
    app.connect("html-page-context", drop_thebe)
    app.connect("html-page-context", name_toggles)
    app.connect("html-page-context", add_top_button, priority=600)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
