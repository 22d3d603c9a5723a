"""Find clips that share footage, without comparing every pair.

A fingerprint holds one signature, a unit vector in int8, for each fifteenth of a second. Hashing
signatures by random hyperplanes proposes pairs, and lining each pair up in time decides.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import TypeVar

import numpy as np

Key = TypeVar("Key")

SAMPLES_A_SECOND = 15
FREQUENCIES = 8
SIGNATURE_BYTES = FREQUENCIES**2
UNIT = 127
MIN_SIMILARITY = 0.85
MIN_SHARED_SAMPLES = SAMPLES_A_SECOND
HASH_TABLES, HASH_BITS = 12, 22
BLOCK = 8192


def near_duplicates(
    fingerprints: Mapping[Key, bytes], involving: Collection[Key] | None = None
) -> list[tuple[Key, Key]]:
    """Pairs that share a second of footage, or all of the shorter clip.

    With `involving`, only pairs that hold one of those clips.
    """
    keys = list(fingerprints)
    clips = [_signatures(fingerprints[key]) for key in keys]
    wanted = np.array([involving is None or key in involving for key in keys])
    if len(keys) < 2 or not wanted.any():
        return []
    return [
        (keys[first], keys[second])
        for first, second in sorted(_proposals(clips, wanted))
        if _best_overlap(clips[first], clips[second]) >= MIN_SIMILARITY
    ]


def similarity(first: bytes, second: bytes) -> float:
    """From 0 to 1: the mean likeness of frames over the best second that two clips share."""
    return _best_overlap(_signatures(first), _signatures(second))


def _signatures(fingerprint: bytes) -> np.ndarray:
    return np.frombuffer(fingerprint, np.int8).reshape(-1, SIGNATURE_BYTES)


def _best_overlap(first: np.ndarray, second: np.ndarray) -> float:
    length = min(MIN_SHARED_SAMPLES, len(first), len(second))
    best = 0.0
    for start in range(0, len(first) - length + 1, 512):
        part = first[start : start + 511 + length].astype(np.float32)
        alike = part @ second.T.astype(np.float32)
        rows, columns = alike.shape[0] - length + 1, alike.shape[1] - length + 1
        runs = alike[:rows, :columns].copy()
        for step in range(1, length):
            runs += alike[step : step + rows, step : step + columns]
        best = max(best, float(runs.max()) / (length * UNIT**2))
    return best


def _proposals(clips: list[np.ndarray], wanted: np.ndarray) -> set[tuple[int, int]]:
    signatures = np.concatenate(clips)
    clip_of = np.repeat(np.arange(len(clips)), [len(clip) for clip in clips])
    textured = np.flatnonzero(signatures.any(axis=1))
    pairs: set[tuple[int, int]] = set()
    for hashes in _hashes(signatures):
        # One signature stands for a clip in each bucket, so a still scene does not flood it.
        entries = hashes[textured].astype(np.int64) << 32 | clip_of[textured]
        order = np.argsort(entries)
        rows = textured[order[np.diff(entries[order], prepend=-1) != 0]]
        for left, right in _in_one_bucket(hashes[rows]):
            left, right = rows[left], rows[right]
            keep = wanted[clip_of[left]] | wanted[clip_of[right]]
            left, right = left[keep], right[keep]
            alike = np.einsum("ij,ij->i", signatures[left], signatures[right], dtype=np.int32)
            close = alike >= MIN_SIMILARITY * UNIT**2
            pairs.update(
                zip(clip_of[left[close]].tolist(), clip_of[right[close]].tolist(), strict=True)
            )
    return pairs


def _hashes(signatures: np.ndarray) -> np.ndarray:
    random = np.random.default_rng(0)
    planes = np.hstack(
        [
            np.linalg.qr(random.normal(size=(SIGNATURE_BYTES, HASH_BITS)))[0]
            for _ in range(HASH_TABLES)
        ]
    ).astype(np.float32)
    weights = np.exp2(np.arange(HASH_BITS), dtype=np.float32)
    hashes = np.empty((HASH_TABLES, len(signatures)), np.int32)
    for start in range(0, len(signatures), BLOCK):
        block = slice(start, start + BLOCK)
        sides = (signatures[block].astype(np.float32) @ planes > 0).astype(np.float32)
        hashes[:, block] = (sides.reshape(-1, HASH_BITS) @ weights).reshape(-1, HASH_TABLES).T
    return hashes


def _in_one_bucket(hashes: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Every pair of positions with equal hashes, which are sorted."""
    left, gap = np.arange(len(hashes)), 1
    while len(left := left[left + gap < len(hashes)]):
        left = left[hashes[left] == hashes[left + gap]]
        yield left, left + gap
        gap += 1
