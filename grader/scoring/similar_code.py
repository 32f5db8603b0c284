"""Finds pairs of notebooks that share unusual code or comments. That leads to a flag, and never to points.

A piece of code weighs as much as it surprises: the log of how few, among the classmates who began it the same way,
ended it the same way. So the lecture's code weighs almost nothing, and each choice that departs from it counts once.
"""

import math

import numpy as np
from numpy.typing import NDArray

from grader.scoring.similar_pieces import SIGNATURE_PIECES, Hashes, Pieces

Counts = NDArray[np.intp]
Pair = tuple[int, int]

_UNSEEN = 0.2  # the weight of a piece that hardly anyone else even began
# The weight that is needed grows with the log of the class's size, since a larger class has more coincidences.
_NEEDED_PER_LOG = 4
_NEARLY_ALL = 0.9
# Where the rest of the two notebooks differs: so many times that weight, and so many rare pieces.
_PASSAGE_WEIGHT, _PASSAGE_PIECES = 5, 300
_LONG_COMMENTS = 10  # pieces, or about a dozen words
_FEWEST_SHARED = 3  # rare pieces, below which a pair is not worth weighing


def similar_pairs(notebooks: list[Pieces]) -> list[Pair]:
    """By their places in the list, the lower first."""
    if len(notebooks) < 2:
        return []
    # The most students who can share a piece that is still unusual.
    few = max(2, min(len(notebooks) // 4, max(6, len(notebooks) // 100), 20))
    pairs = set(_by_comments(notebooks, few))
    # With no third notebook, nothing shows which code is usual.
    if len(notebooks) > 2:
        pairs.update(_by_code(notebooks, few))
    return sorted(pairs)


def _by_code(notebooks: list[Pieces], few: int) -> list[Pair]:
    began = _holders([notebook.openings for notebook in notebooks])
    ended = _holders([notebook.code for notebook in notebooks])
    # The two under comparison are left out of both counts, and one is added so that neither is zero.
    weights = [
        np.where(starts > few, np.log(np.maximum(starts - 1, 1) / np.maximum(ends - 1, 1)), _UNSEEN)
        for starts, ends in zip(began, ended, strict=True)
    ]
    totals, enough = [own.sum() for own in weights], _NEEDED_PER_LOG * math.log(len(notebooks))
    shared, rare = _rare_pieces([np.concatenate([own.code, own.stretches]) for own in notebooks], few)
    pairs = []
    for (one, other), count in shared.items():
        if count < _FEWEST_SHARED or min(totals[one], totals[other]) < enough:
            continue
        weight = weights[one][_is_among(notebooks[one].code, notebooks[other].code)].sum()
        is_all_of_both = weight >= _NEARLY_ALL * max(totals[one], totals[other])
        is_whole_copy = is_all_of_both and weight >= enough and count >= _NEARLY_ALL * min(rare[one], rare[other])
        is_long_passage = weight >= _PASSAGE_WEIGHT * enough and count >= _PASSAGE_PIECES
        if is_whole_copy or is_long_passage:
            pairs.append((one, other))
    return pairs


def _by_comments(notebooks: list[Pieces], few: int) -> list[Pair]:
    """Long comments are enough alone. A short one, or an author's name, counts where the code is the same too."""
    shared, rare = _rare_pieces([notebook.comments for notebook in notebooks], few)
    pairs = []
    for (one, other), count in shared.items():
        if count >= SIGNATURE_PIECES and 2 * count >= min(rare[one], rare[other]):
            ours, theirs = notebooks[one].code, notebooks[other].code
            if count >= _LONG_COMMENTS or _is_among(ours, theirs).sum() >= _NEARLY_ALL * max(len(ours), len(theirs)):
                pairs.append((one, other))
    return pairs


def _is_among(pieces: Hashes, others: Hashes) -> NDArray[np.bool_]:
    return np.isin(pieces, others, assume_unique=True)


def _holders(pieces: list[Hashes]) -> list[Counts]:
    """For each piece of each notebook, how many notebooks have it."""
    known, counts = np.unique(np.concatenate([np.unique(own) for own in pieces]), return_counts=True)
    return [counts[np.searchsorted(known, own)] for own in pieces]


def _rare_pieces(pieces: list[Hashes], few: int) -> tuple[dict[Pair, int], list[int]]:
    """Of the pieces that at most a `few` have: how many each pair shares, and how many each notebook has."""
    size, every = len(pieces), np.concatenate(pieces)
    order = np.argsort(every, kind="stable")
    every, owners = every[order], np.repeat(np.arange(size), [len(own) for own in pieces])[order]
    counts = np.unique(every, return_counts=True)[1]
    is_rare = np.repeat(counts <= few, counts)
    every, owners = every[is_rare], owners[is_rare]
    # The holders of a piece now stand together, so only near neighbours are compared, and never all pairs.
    met = [(owners[:-gap] * size + owners[gap:])[every[:-gap] == every[gap:]] for gap in range(1, few)]
    pairs, shared = np.unique(np.concatenate(met), return_counts=True)
    by_pair = {divmod(pair, size): count for pair, count in zip(pairs.tolist(), shared.tolist(), strict=True)}
    return by_pair, np.bincount(owners, minlength=size).tolist()
