"""Seeds that depend on what is being made, never on the order of work."""

import hashlib


def derive_seed(*parts: object) -> int:
    """A 63-bit seed from, say, (seed, utterance, copy) or (seed, system, fold)."""
    digest = hashlib.sha256("\0".join(map(str, parts)).encode()).digest()
    return int.from_bytes(digest[:8], "big") >> 1
