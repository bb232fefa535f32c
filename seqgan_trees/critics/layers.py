"""Convolution, max-pooling and SELU of one picture, computed only near ink.

Far from ink a layer's output is the same everywhere. Maps hold each cell's difference from that blank
output, so most cells are zero and, a convolution being linear, cost nothing.
"""

from typing import NamedTuple

import numpy as np

from seqgan_trees.critics.lanes import LANES, Lanes, fill, load, store, where_greater
from seqgan_trees.runtime.jit import Array, compiled

FIRST_KERNEL = 3
SELU_SCALE, SELU_FLOOR = 1.0507009873554805, 1.7580993408473766


class Layer(NamedTuple):
    """The parameters of a layer with LANES output channels. All arrays are float32."""

    weight: Array  # first layer: (channels, down, right, LANES); later ones: (LANES, down, right, channels)
    level: Array  # (LANES,): the convolution of the blank input, with its bias
    blank: Array  # (LANES,): its SELU
    pool_height: int
    pool_width: int
    # Winograd's convolution of a row of `points` cells, which feed one pooling window's width:
    to_points: Array  # (points, points)
    point_weight: Array  # (points, down, channels, LANES)
    from_points: Array  # (pool_width, points)


class Map(NamedTuple):
    """A layer's output for one picture, and the room that it takes to get there."""

    values: Array  # (height, width, LANES)
    inked: Array  # (height, width) bool; elsewhere the values are zero
    winners: Array  # like values: where in its window each maximum lay, as down * pool_width + right
    gradient: Array  # like values
    line: Array  # (input width,) bool
    tiles: Array  # the inked runs of `points` input cells, as input row * width + column
    tile_points: Array  # (points, tiles, LANES)
    sums: Array  # (points, rows before pooling * width + 1, LANES), zero between pictures


@compiled
def first_layer(layer: Layer, pixels: Array, output: Map) -> None:
    """Take (channels, height, width) float32 pixels. The pooling's width must be even."""
    _clear(output)
    for row in range(output.inked.shape[0]):
        if not _find_ink(layer, pixels, row, output):
            continue
        for column in range(output.inked.shape[1]):
            if not output.inked[row, column]:
                continue
            y, x, best, winner = row * layer.pool_height, column * layer.pool_width, fill(-np.inf), fill(0)
            for down in range(layer.pool_height):
                for pair in range(layer.pool_width >> 1):
                    place = down * layer.pool_width + 2 * pair
                    one, two = _convolve_pair(layer, pixels, y + down, x + 2 * pair)
                    best, winner = _contest(best, winner, one, place)
                    best, winner = _contest(best, winner, two, place + 1)
            _activate(layer, output, row, column, best, winner)


@compiled
def hidden_layer(layer: Layer, source: Map, output: Map) -> None:
    _clear(output)
    _multiply(layer, output, _gather_tiles(layer, source, output))
    points, (height, width), plane = len(layer.to_points), output.inked.shape, output.sums[0].size
    for row in range(height):
        for column in range(width):
            if not output.inked[row, column]:
                continue
            best, winner = fill(-np.inf), fill(0)
            for down in range(layer.pool_height):
                at = ((row * layer.pool_height + down) * width + column) * LANES
                for right in range(layer.pool_width):
                    total = fill(0)
                    for point in range(points):
                        total += layer.from_points[right, point] * load(output.sums, point * plane + at)
                    best, winner = _contest(best, winner, total, down * layer.pool_width + right)
                for point in range(points):
                    store(output.sums, point * plane + at, fill(0))
            _activate(layer, output, row, column, best, winner)


@compiled
def _clear(output: Map) -> None:
    for cell in range(output.inked.size):
        if output.inked.flat[cell]:
            output.inked.flat[cell] = False
            store(output.values, cell * LANES, fill(0))


@compiled
def _find_ink(layer: Layer, pixels: Array, row: int, output: Map) -> bool:
    """Mark the cells of one output row that have ink in view, and return whether there are any."""
    line, found = output.line, False
    for x in range(len(line)):
        line[x] = False
    for channel in range(len(pixels)):
        for down in range(layer.pool_height + FIRST_KERNEL - 1):
            source = pixels[channel, row * layer.pool_height + down]
            for x in range(len(line)):
                line[x] |= source[x] > 0
                found |= source[x] > 0
    for column in range(output.inked.shape[1] if found else 0):
        inked = False
        for right in range(layer.pool_width + FIRST_KERNEL - 1):
            inked |= line.flat[column * layer.pool_width + right]
        output.inked[row, column] = inked
    return found


@compiled
def _convolve_pair(layer: Layer, pixels: Array, y: int, x: int) -> tuple[Lanes, Lanes]:
    """The convolution at (y, x) and at (y, x + 1)."""
    channels, height, width = pixels.shape
    one, two = fill(0), fill(0)
    for channel in range(channels):
        for down in range(FIRST_KERNEL):
            at = (channel * height + y + down) * width + x
            for right in range(FIRST_KERNEL):
                weights = load(layer.weight, ((channel * FIRST_KERNEL + down) * FIRST_KERNEL + right) * LANES)
                one += pixels.flat[at + right] * weights
                two += pixels.flat[at + right + 1] * weights
    return one, two


@compiled
def _gather_tiles(layer: Layer, source: Map, output: Map) -> int:
    """List and transform the inked tiles, mark the output cells that they reach, and return their number."""
    points, side, (height, width) = len(layer.to_points), layer.weight.shape[1], output.inked.shape
    count = 0
    for y in range(len(source.inked)):
        for column in range(width):
            x, inked = column * layer.pool_width, False
            for right in range(points):
                inked |= source.inked[y, x + right]
            if not inked:
                continue
            start = (y * source.inked.shape[1] + x) * LANES
            for point in range(0, points, 2):
                one, two, other = fill(0), fill(0), min(point + 1, points - 1)
                for right in range(points):
                    cell = load(source.values, start + right * LANES)
                    one += layer.to_points.flat[point * points + right] * cell
                    two += layer.to_points.flat[other * points + right] * cell
                store(output.tile_points, (point * len(output.tiles) + count) * LANES, one)
                store(output.tile_points, (other * len(output.tiles) + count) * LANES, two)
            output.tiles[count] = y * width + column
            count += 1
            for row in range(
                max(y - side + 1, 0) // layer.pool_height, min(y // layer.pool_height + 1, height)
            ):
                output.inked[row, column] = True
    return count


@compiled
def _multiply(layer: Layer, output: Map, count: int) -> None:
    """Add each tile's share to the rows above it. Most of the critic's time is spent here."""
    tiles, width, spare = output.tiles, output.inked.shape[1], output.sums.shape[1] - 1
    for point in range(len(layer.to_points)):
        values, sums, first, stop = output.tile_points[point], output.sums[point], 0, 0
        for down in range(layer.weight.shape[1]):
            weight, shift = layer.point_weight[point, down], down * width
            while first < count and tiles[first] < shift:
                first += 1
            while stop < count and tiles[stop] < shift + spare:
                stop += 1
            # Two tiles at a time keep the multipliers busy. The twin of a last odd one adds to a spare cell.
            for one in range(first, stop, 2):
                two = min(one + 1, stop - 1)
                one_at = (tiles[one] - shift) * LANES
                two_at = (tiles[two] - shift if two > one else spare) * LANES
                one_sum, two_sum = load(sums, one_at), load(sums, two_at)
                for channel in range(LANES):
                    weights = load(weight, channel * LANES)
                    one_sum += values.flat[one * LANES + channel] * weights
                    two_sum += values.flat[two * LANES + channel] * weights
                store(sums, one_at, one_sum)
                store(sums, two_at, two_sum)


@compiled
def _contest(best: Lanes, winner: Lanes, rival: Lanes, place: int) -> tuple[Lanes, Lanes]:
    return where_greater(best, rival, best, rival), where_greater(rival, best, place, winner)


@compiled
def _activate(layer: Layer, output: Map, row: int, column: int, best: Lanes, winner: Lanes) -> None:
    at = (row * output.inked.shape[1] + column) * LANES
    store(output.values, at, _selu(best + load(layer.level, 0)) - load(layer.blank, 0))
    store(output.winners, at, winner)


@compiled
def _selu(x: Lanes) -> Lanes:
    # exp(x) - 1, from its series at x / 64 and six doublings.
    t = where_greater(-20, x, -20, x) * (1 / 64)
    rise = t * (1 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120)))))
    for _ in range(6):
        rise = rise * (rise + 2)
    return where_greater(x, 0, SELU_SCALE * x, SELU_FLOOR * rise)
