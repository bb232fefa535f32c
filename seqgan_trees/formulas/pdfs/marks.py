"""What stands on a page. Lengths are in points, from its top left corner."""

from collections.abc import Iterable
from typing import NamedTuple, Self


class Rect(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def around(cls, rects: Iterable[Rect]) -> Self:
        lefts, tops, rights, bottoms = zip(*rects, strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def span(self) -> tuple[int, int]:
        return round(self.left), round(self.right)

    def holds(self, other: Rect, slack: float = 0) -> bool:
        overhangs = (
            self.left - other.left,
            self.top - other.top,
            other.right - self.right,
            other.bottom - self.bottom,
        )
        return max(overhangs) <= slack

    def gap_across(self, other: Rect) -> float:
        """It is negative where they share columns."""
        return max(self.left - other.right, other.left - self.right)

    def gap_down(self, other: Rect) -> float:
        return max(self.top - other.bottom, other.top - self.bottom)


class Mark(NamedTuple):
    """A glyph, or without a size a horizontal rule."""

    box: Rect
    text: str = ""
    font: str = ""
    size: float = 0
    baseline: float = 0


class Page(NamedTuple):
    marks: list[Mark]
    """In the order in which they are drawn, which for a typeset page is that of reading."""
    drawings: list[Rect]
    """Pictures, figures and all paths but horizontal rules."""
