"""Match many templates against many series: screen by sketch, then decide on the exact distance."""

from numba.cpython.unsafe.numbers import trailing_zeros

from streamsim.kernels.core.bounded import passes
from streamsim.kernels.core.jit import Record, Records, inline, kernel
from streamsim.kernels.core.occurrences import Ledger, offer
from streamsim.kernels.core.prefix import accumulate, is_constant
from streamsim.kernels.core.scan import NewSamples, scan_kernel
from streamsim.kernels.core.simd import SINGLE_WIDTH, count_bits
from streamsim.kernels.core.windows import ORIGIN, all_flat, measure
from streamsim.kernels.euclidean import screen
from streamsim.kernels.euclidean.exact import Library, compare
from streamsim.kernels.euclidean.screen import BUNDLE, SketchedTemplates, SketchWork, Tile

TILE = 256  # windows sketched at once: their sketches stay in the first-level cache
PADDING = 2 * SINGLE_WIDTH  # readable elements past the end of a row of samples

_FEW = 8  # up to this many windows, vectorise over templates instead
_WORTH_SIFTING = 4  # survivors among 16 windows


@inline
def _accumulate(work: SketchWork, count: int) -> None:
    for channel in range(len(work.flat)):
        work.origins[channel] = accumulate(work.flat[channel], count, work.prefix[channel])


@kernel
def sketch_template(work: SketchWork, groups: Records, group: int, normalize: bool) -> None:
    """Sketch the first window of the flat samples."""
    _accumulate(work, groups[group].length)
    screen.sketch(work, 0, 1, groups[group], normalize)


@inline
def _decide(
    ledger: Ledger, work: SketchWork, library: Library, tile: Tile, at: int, index: int
) -> None:
    """Offer a tile's window, which has been measured, if it passes for a template."""
    terms, start, end = ledger.terms[index], tile.start + at, tile.first_end + at
    cost, scale, offset = compare(work.flat, start, work.frames, library, index, terms.limit)
    if passes(terms, cost, scale):
        offer(ledger, tile.row, index, end - tile.length, end, cost, scale, offset)


@inline
def _measure(work: SketchWork, start: int, length: int) -> None:
    """As `measure`, but at no cost for a stuck sensor, whose every window fits a flat template."""
    flat, frames = work.flat, work.frames
    for channel in range(len(flat)):
        if not is_constant(work.prefix[channel], start, length):
            measure(flat, start, length, frames)
            return
        for column in range(frames.shape[1]):
            frames[channel, column] = flat[channel, start] if column == ORIGIN else 0.0


@inline
def _match_tile(
    ledger: Ledger,
    work: SketchWork,
    sketched: SketchedTemplates,
    tile: Tile,
    count: int,
    group: Record,
) -> None:
    library, features = sketched.library, screen.feature_count(group, len(work.flat))
    screen.sketch(work, tile.start, count, group, library.normalize)
    few = count <= _FEW
    outer = range(count) if few else range(group.first, group.stop)
    begin, stop = (group.first, group.stop) if few else (0, count)
    many, one = (sketched.sketches, work.sketches) if few else (work.sketches, sketched.sketches)
    measured = -1
    for fixed in outer:
        for first in range(begin, stop, BUNDLE):
            alive = screen.survivors(many, first, stop - first, one, fixed, features)
            if alive and not (few or (library.normalize and all_flat(library.frames[fixed]))):
                for shift in range(0, BUNDLE, SINGLE_WIDTH):
                    part, limit = alive >> shift & 0xFFFF, ledger.terms[fixed].limit
                    if count_bits(part) >= _WORTH_SIFTING:
                        kept = screen.sift(part, work, library, tile, first + shift, fixed, limit)
                        alive ^= (part ^ kept) << shift
            while alive:
                other = first + trailing_zeros(alive)
                alive &= alive - 1
                window, template = (fixed, other) if few else (other, fixed)
                if window != measured:
                    _measure(work, tile.start + window, tile.length)
                    measured = window
                _decide(ledger, work, library, tile, window, template)


@inline
def _match(ledger: Ledger, work: SketchWork, sketched: SketchedTemplates, new: NewSamples) -> None:
    _accumulate(work, new.at + new.size)
    for group in sketched.groups:
        for done in range(0, new.size, TILE):
            start, first_end = new.at + done + 1 - group.length, new.seen + done + 1
            tile = Tile(new.row, start, first_end, group.length)
            _match_tile(ledger, work, sketched, tile, min(TILE, new.size - done), group)


scan = scan_kernel(_match)
