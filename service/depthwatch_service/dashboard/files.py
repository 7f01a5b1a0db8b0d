"""Where the pages' files are, and what plotly.js needs from a page with a strict security policy."""

import re
from functools import cache
from importlib.resources import files
from pathlib import Path

STATIC = Path(__file__).parent / "static"

# plotly.js adds empty style elements, whose hash this is, and fills them through the CSS object model.
EMPTY_STYLE = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
# Heat maps are drawn as data: images, and a chart is saved by way of a blob: image.
COMMON_POLICY = "default-src 'none'; img-src 'self' data: blob:; base-uri 'none'; form-action 'none'"


def plotly_source() -> str:
    """Return plotly.js, as the plotly package ships it."""
    return (files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8")


@cache
def map_style_placeholders() -> str:
    """Return elements that keep plotly.js from adding its maps' style sheet, which the policy refuses."""
    ids = re.findall(r'getElementById\("([0-9a-f]{64})"\)', plotly_source())
    return "".join(f'<template id="{identity}"></template>' for identity in ids)
