"""The way back through the layers of `layers`, for one picture whose maps are still in place."""

from typing import NamedTuple

from seqgan_trees.critics.lanes import LANES, fill, load, store, where_greater
from seqgan_trees.critics.layers import FIRST_KERNEL, SELU_FLOOR, SELU_SCALE, Layer, Map
from seqgan_trees.runtime.jit import Array, compiled


class Gradients(NamedTuple):
    """Sums over pictures, each shaped like its namesake in `Layer`."""

    weight: Array
    level: Array
    blank: Array


@compiled
def through_activation(layer: Layer, output: Map, sums: Gradients) -> None:
    """Turn the gradient of a map's values into that of its windows' maxima."""
    for cell in range(output.inked.size):
        if output.inked.flat[cell]:
            gradient = load(output.gradient, cell * LANES)
            value = load(output.values, cell * LANES) + load(layer.blank, 0)
            store(sums.blank, 0, load(sums.blank, 0) - gradient)
            gradient = gradient * where_greater(value, 0, SELU_SCALE, value + SELU_FLOOR)
            store(sums.level, 0, load(sums.level, 0) + gradient)
            store(output.gradient, cell * LANES, gradient)


@compiled
def through_hidden_layer(layer: Layer, source: Map, output: Map, sums: Gradients) -> None:
    """Each maximum's gradient goes to the one patch that gave it."""
    side, width = layer.weight.shape[1], source.inked.shape[1]
    for cell in range(source.inked.size):
        store(source.gradient, cell * LANES, fill(0))
    for row in range(output.inked.shape[0]):
        for channel in range(LANES):
            for column in range(output.inked.shape[1]):
                if not output.inked[row, column]:
                    continue
                gradient = output.gradient[row, column, channel]
                y, x = divmod(int(output.winners[row, column, channel]), layer.pool_width)
                corner = (row * layer.pool_height + y) * width + column * layer.pool_width + x
                for down in range(side):
                    for right in range(side):
                        at = (corner + down * width + right) * LANES
                        tap = ((channel * side + down) * side + right) * LANES
                        store(sums.weight, tap, load(sums.weight, tap) + gradient * load(source.values, at))
                        store(
                            source.gradient,
                            at,
                            load(source.gradient, at) + gradient * load(layer.weight, tap),
                        )


@compiled
def through_first_layer(layer: Layer, pixels: Array, output: Map, sums: Gradients) -> None:
    for cell in range(output.inked.size):
        if not output.inked.flat[cell]:
            continue
        row, column = divmod(cell, output.inked.shape[1])
        gradient, winner = load(output.gradient, cell * LANES), load(output.winners, cell * LANES)
        for y in range(layer.pool_height):
            for x in range(layer.pool_width):
                miss = winner - (y * layer.pool_width + x)
                won = where_greater(miss * miss, 0, 0, gradient)
                for channel in range(len(pixels)):
                    patch = pixels[channel, row * layer.pool_height + y :, column * layer.pool_width + x :]
                    for down in range(FIRST_KERNEL):
                        for right in range(FIRST_KERNEL):
                            tap = ((channel * FIRST_KERNEL + down) * FIRST_KERNEL + right) * LANES
                            store(sums.weight, tap, load(sums.weight, tap) + patch[down, right] * won)
