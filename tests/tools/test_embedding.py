"""The embedding model, as it is loaded for real."""

import numpy as np


def test_a_vector_does_not_depend_on_what_is_embedded_with_it(embedder):
    texts = ["leave", "How long is the notice period?", "Receipts are due within a month. " * 5]
    together = embedder.real.embed(texts)
    assert np.array_equal(together, [embedder.real.embed([text])[0] for text in texts])
    assert embedder.real.embed([]).shape == (0, embedder.dimensions)


def test_indexing_in_bulk_keeps_the_order_and_the_meaning(embedder):
    texts = [f"{subject}. " * (150 - 20 * n) for n, subject in enumerate(["Parking for bicycles", "Pension"] * 6)][
        :7
    ] * 2
    assert sum(map(len, texts)) > 15_000
    assert (embedder.real.embed(texts) * embedder.embed(texts)).sum(axis=1).min() > 0.97
