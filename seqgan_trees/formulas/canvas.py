"""Where and how large a formula is drawn."""

from dataclasses import dataclass

from seqgan_trees.errors import ConfigError


@dataclass(frozen=True)
class Canvas:
    """A picture with one 10 pt formula's TeX box at its centre. What does not fit is cut off."""

    height: int = 32
    width: int = 333
    dpi: int = 90
    display: bool = False
    """Set formulas in display style, not inline."""

    def __post_init__(self) -> None:
        for name in ("height", "width", "dpi"):
            value = getattr(self, name)
            if not isinstance(value, int) or value < 1:
                raise ConfigError(f"a canvas's {name} must be a positive integer, not {value!r}")

    @property
    def shape(self) -> tuple[int, int, int]:
        return 1, self.height, self.width

    def big_points(self, pixels: int) -> float:
        """Convert to PDF's unit, 1/72 inch."""
        return pixels * 72 / self.dpi

    def scaled_points(self, pixels: int) -> int:
        """Convert to TeX's unit, rounding as TeX does when it reads a length in big points."""
        return round(self.big_points(pixels) * 65536) * 7227 // 7200
