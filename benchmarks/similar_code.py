"""How many copies `similar_code` finds, and how much independent work it flags. Nothing is run.

    python benchmarks/similar_code.py

The thresholds were chosen on `mixed_styles` with other seeds, and on the tuning half of the wrong solutions.
"""

import random
import sys
import time
from functools import cache
from pathlib import Path

import classes
import solutions
import styles

from grader.records.submission import Cell
from grader.scoring.similar_code import similar_pairs
from grader.scoring.similar_pieces import pieces_of

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import loops

DISGUISES = (styles.renamed, styles.reworked, styles.half_copied)


def mixed_styles(size, rng):
    """Half follow the lecture."""
    return [rng.choice([styles.lecture_follower, styles.own_style])(rng) for _ in range(size)]


def compiler_loops(size, rng):
    """Three loops each, from the tests of the loop compiler."""
    return [[cell for _ in range(3) for cell in loops.loop(rng.randrange(10**6))[0]] for _ in range(size)]


def speed_class(size, rng):
    """Ten styles in all, so that many students differ only in their numbers of steps, or not at all."""
    return [list(classes.student(kind, at, rng)[1].values()) for at, kind in enumerate(classes.mixed(size))]


def written_programs(size, rng, half="held_out"):
    """One short program each from the set of wrong solutions, none used twice, and lecture followers for the rest."""
    own = rng.sample(_programs(half), min(size * 2 // 3, len(_programs(half))))
    return own + [styles.lecture_follower(rng) for _ in range(size - len(own))]


@cache
def _programs(half):
    return [found.cells for found in solutions.read(half) if not found.labels and not found.is_impostor]


@cache
def _pieces(sources):
    return pieces_of([Cell(at, True, source) for at, source in enumerate(sources, 1)], "Your work")


def flagged(notebooks):
    return similar_pairs([_pieces(tuple(cells)) for cells in notebooks])


def measure(make, size, seeds):
    """Shares: of independent students who are flagged, and of the copies in each disguise that are found."""
    false, found, copies = 0, dict.fromkeys(DISGUISES, 0), 0
    for seed in seeds:
        rng = random.Random(seed)
        honest = make(size, rng)
        false += len({student for pair in flagged(honest) for student in pair})
        sources = rng.sample(range(size), max(1, size // 10))
        copies += len(sources)
        for disguise in DISGUISES:
            pairs = flagged(honest + [disguise(honest[source], rng) for source in sources])
            found[disguise] += len(set(pairs) & {(source, size + at) for at, source in enumerate(sources)})
    return false / size / len(seeds), [count / copies for count in found.values()]


def main():
    print(
        "| Class | Students | Independent work flagged | Renamed | Reworked | Half copied |\n|---|---|---|---|---|---|"
    )
    for make, sizes in ((mixed_styles, 3), (written_programs, 1), (compiler_loops, 1), (speed_class, 2)):
        for size, count in ((30, 20), (120, 5), (1000, 1))[:sizes]:
            false, found = measure(make, size, range(3000, 3000 + count))
            print(
                f"| {make.__name__} | {count} × {size} | {false:.1%} | {' | '.join(f'{share:.0%}' for share in found)} |",
                flush=True,
            )
    notebooks, start = mixed_styles(5000, random.Random(0)), time.process_time()
    _pieces.cache_clear()
    flagged(notebooks)
    print(f"5,000 notebooks, with nothing cached: {time.process_time() - start:.1f} CPU seconds")


if __name__ == "__main__":
    main()
