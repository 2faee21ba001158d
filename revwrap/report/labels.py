"""Hundreds of short labels. Matplotlib measures each of its own texts, which takes milliseconds."""

from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.font_manager import FontProperties

from revwrap.data.arrays import Floats


class Labels(Artist):
    """Each begins at its place in the data, moved right and up by `shift` points."""

    def __init__(
        self,
        places: Floats,
        texts: Sequence[str],
        size: int,
        colour: str,
        shift: tuple[float, float],
    ) -> None:
        super().__init__()
        self._places, self._texts, self._colour, self._shift = places, texts, colour, shift
        self._font = FontProperties(size=size)
        self.set_zorder(3)

    def draw(self, renderer: Any) -> None:
        context = renderer.new_gc()
        context.set_foreground(self._colour)
        shift = [renderer.points_to_pixels(points) for points in self._shift]
        height = renderer.get_canvas_width_height()[1]
        places = self.get_transform().transform(self._places) + shift
        for (x, y), text in zip(places.tolist(), self._texts, strict=True):
            renderer.draw_text(
                context, x, height - y if renderer.flipy() else y, text, self._font, 0
            )
        context.restore()
