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


def test_the_programs_own_texts_are_embedded_once_even_if_the_cache_is_damaged(embedder, tmp_path, monkeypatch):
    texts, embedded, embed = ["Annual leave", "Sick pay", "Parking"], [], embedder.embed
    expected = embed(texts)
    monkeypatch.setattr(embedder, "cache", tmp_path / "cache")
    monkeypatch.setattr(embedder, "embed", lambda some: embedded.extend(some) or embed(some))
    for _ in range(2):
        assert np.array_equal(embedder.embed_fixed(texts), expected)
    assert embedded.count("Parking") == 1
    [file] = embedder.cache.iterdir()
    file.write_bytes(file.read_bytes()[:200])
    assert np.array_equal(embedder.embed_fixed(texts), expected)


def test_many_short_texts_are_indexed_in_their_order(embedder):
    texts = [f"{subject} {number}" for number in range(100) for subject in ("Pension", "Parking for bicycles")]
    assert (embedder.real.embed_for_index(texts) * embedder.embed(texts)).sum(axis=1).min() > 0.97
