"""Sets of examples as rows of 64-bit words."""

import numpy as np
from numba import njit


def pack(members: np.ndarray) -> np.ndarray:
    """Booleans along the last axis, as words. Example j is bit ``j % 64`` of word ``j // 64``."""
    octets = np.packbits(members, axis=-1, bitorder="little")
    padded = np.zeros((*octets.shape[:-1], -(-octets.shape[-1] // 8) * 8), np.uint8)
    padded[..., : octets.shape[-1]] = octets
    return padded.view(np.int64)


@njit(cache=True)
def has(words: np.ndarray, j: int) -> int:
    return (words[j >> 6] >> (j & 63)) & 1


@njit(cache=True)
def ones(word: int) -> int:
    """The number of set bits. The compiler turns this pattern into one instruction."""
    x = np.uint64(word)
    x = x - ((x >> np.uint64(1)) & np.uint64(0x5555555555555555))
    x = (x & np.uint64(0x3333333333333333)) + ((x >> np.uint64(2)) & np.uint64(0x3333333333333333))
    x = (x + (x >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((x * np.uint64(0x0101010101010101)) >> np.uint64(56))  # type: ignore[return-value]
