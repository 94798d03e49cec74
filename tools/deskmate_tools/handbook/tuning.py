"""The sizes at which the index changes its ways. They are read when used, so a test can shrink them."""

from dataclasses import dataclass


@dataclass(slots=True)
class Tuning:
    embedding_group: int = 500
    small_handbook: int = 10_000
    small_change: int = 1000
    """In passages. Within both, a change is indexed so quickly that the next question waits for it."""
    patience_seconds: float = 0.1
    """How long questions wait for any other change."""
    small_index_bytes: int = 32 * 2**20
    block_passages: int = 2000


tuning = Tuning()
