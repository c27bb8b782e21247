"""What a chapter calls: claims, figures, tables and sliders."""

from companion.markup import literal
from companion.page.claims import ClaimFailed
from companion.page.figures import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SKY
from companion.page.page import Page

__all__ = [
    "BLUE",
    "GREEN",
    "GREY",
    "ORANGE",
    "PURPLE",
    "RED",
    "SKY",
    "ClaimFailed",
    "Page",
    "literal",
]
