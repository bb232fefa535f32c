"""Reading formulas in pictures as people have them: any scale, rasteriser and common font."""
