"""One seed from the user, and independent seeds derived from it."""

import secrets
import zlib

import numpy as np

from revwrap.settings import LARGEST_SEED


def seed_or_random(seed: int | None) -> int:
    return secrets.randbelow(LARGEST_SEED + 1) if seed is None else int(seed)


def derive_seeds(seed: int, purpose: str, count: int) -> tuple[int, ...]:
    """Seeds that either engine accepts. Asking for more leaves the first ones as they were."""
    words = np.random.SeedSequence([seed, zlib.crc32(purpose.encode())]).generate_state(count)
    return tuple(int(word) % (LARGEST_SEED + 1) for word in words)
