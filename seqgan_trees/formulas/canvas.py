"""Where and how large a formula is drawn."""

from dataclasses import dataclass
from typing import Literal

from seqgan_trees.errors import ConfigError

OVERSAMPLING, SPARE, MOST_PIXELS = 3, 12, 4_000_000


@dataclass(frozen=True)
class Canvas:
    """A picture with one 10 pt formula at its centre. What does not fit is cut off."""

    height: int = 32
    width: int = 333
    dpi: int = 90
    display: bool = False
    """Set formulas in display style, not inline."""
    framing: Literal["box", "ink", "soft"] = "box"
    """What is centred: TeX's box, or the ink. `soft` also blurs away what tells rasterisers apart."""
    source_dpi: int | None = None
    """For `soft`: the real pictures' resolution. Glyphs snap to its rows, as a rasteriser has them."""

    def __post_init__(self) -> None:
        for name in ("height", "width", "dpi", *["source_dpi"] * (self.source_dpi is not None)):
            value = getattr(self, name)
            if not isinstance(value, int) or value < 1:
                raise ConfigError(f"a canvas's {name} must be a positive integer, not {value!r}")
        if self.height * self.width > MOST_PIXELS:
            raise ConfigError(f"a canvas has at most {MOST_PIXELS:,} pixels, not {self.width}x{self.height}")
        if self.framing not in ("box", "ink", "soft"):
            raise ConfigError(f"a canvas's framing must be box, ink or soft, not {self.framing!r}")

    @property
    def style(self) -> str:
        return "display" if self.display else "inline"

    @property
    def sheet(self) -> Canvas:
        """The canvas that a formula's box is drawn on, before it is framed."""
        if self.framing == "box":
            return self
        factor = OVERSAMPLING if self.framing == "soft" else 1
        return Canvas(
            factor * (self.height + SPARE), factor * (self.width + SPARE), factor * self.dpi, self.display
        )

    @property
    def rows_dpi(self) -> int:
        """The `sheet`'s vertical resolution."""
        return (
            min(self.sheet.dpi, self.source_dpi)
            if self.source_dpi and self.framing == "soft"
            else self.sheet.dpi
        )

    @property
    def shape(self) -> tuple[int, int, int]:
        return 1, self.height, self.width

    def big_points(self, pixels: int) -> float:
        """Convert to PDF's unit, 1/72 inch."""
        return pixels * 72 / self.dpi

    def scaled_points(self, pixels: int) -> int:
        """Convert to TeX's unit, rounding as TeX does when it reads a length in big points."""
        return round(self.big_points(pixels) * 65536) * 7227 // 7200


def usual_canvas(display: bool, dpi: int = 90) -> Canvas:
    return Canvas(48 if display else 32, dpi=dpi, display=display)
