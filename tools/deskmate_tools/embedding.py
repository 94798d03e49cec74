"""The local embedding model, which search and routing share."""

import hashlib
import json
import logging
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from fastembed import TextEmbedding

log = logging.getLogger(__name__)

Vectors = NDArray[np.float32]
Progress = Callable[[int, int], None]
"""Told how many items are done, and of how many."""


_WEIGHTS = "onnx/model_quantized.onnx"
_FILES = [_WEIGHTS, "config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json"]
_BATCH = 1500
"""In characters. A larger batch outgrows the processor's cache."""
_FRAME = 10
"""What the tokens around each text are worth in characters."""
_MOST_CORES = 8
_MANY = 64
_BULK = 15_000
"""Characters in one call."""
_WORDS_KEPT = 10_000


class Embedder:
    """Turns text into unit vectors."""

    cache: Path | None = None
    """A folder for the vectors of texts that come with the program."""

    def __init__(self, name: str, load: Callable[..., "TextEmbedding"]) -> None:
        self.name = name
        # After a call, the runtime's other threads would spin for far longer than a question takes.
        self._model = load(threads=1)
        self.dimensions = self._model.embedding_size
        # Two at a time, so that a question never queues behind the words of a changed page.
        self._slots, self._bulk_lock = threading.Semaphore(2), threading.Lock()
        self._word = lru_cache(maxsize=_WORDS_KEPT)(self._alone)

    def embed(self, texts: Sequence[str]) -> Vectors:
        if sum(map(len, texts)) >= _BULK:
            return self._in_bulk(texts)
        vectors = [self._word(text) if text.isalpha() else self._alone(text) for text in texts]
        return np.array(vectors, dtype=np.float32).reshape(len(texts), self.dimensions)

    def embed_for_index(self, texts: Sequence[str]) -> Vectors:
        """Batches short texts too, which is several times quicker and shifts their vectors a little."""
        return self._in_bulk(texts) if len(texts) >= _MANY else self.embed(texts)

    def embed_fixed(self, texts: Sequence[str]) -> Vectors:
        """For texts that come with the program, never for anyone's own: their vectors are kept for the next start."""
        if not self.cache or not texts:
            return self.embed(texts)
        # One real vector is part of the name, in case the model's files or the processor have changed.
        key = hashlib.sha256(json.dumps([self.name, *texts]).encode() + self.embed(texts[:1]).tobytes())
        file = self.cache / f"{key.hexdigest()[:32]}.npy"
        with suppress(OSError, ValueError, EOFError):
            return np.asarray(np.load(file), dtype=np.float32)
        vectors = self.embed(texts)
        with suppress(OSError):
            self.cache.mkdir(parents=True, exist_ok=True)
            np.save(file, vectors)
        return vectors

    def _alone(self, text: str) -> Vectors:
        """A quantised model's vector shifts with the rest of its batch, which could flip a check."""
        with self._slots:
            [vector] = self._model.embed([text])
        return np.array(vector, dtype=np.float32)

    def _in_bulk(self, texts: Sequence[str]) -> Vectors:
        """A batch on each core. The runtime's own threads would share one batch, and mostly wait for each other."""
        vectors = np.zeros((len(texts), self.dimensions), dtype=np.float32)

        def fill(batch: list[int]) -> None:
            vectors[batch] = list(self._model.embed([texts[i] for i in batch]))

        with self._bulk_lock, ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_CORES)) as cores:
            list(cores.map(fill, _batches(texts)))
        return vectors


def _batches(texts: Sequence[str]) -> Iterator[list[int]]:
    """Positions of texts of like length, so that little time goes on padding."""
    order = sorted(range(len(texts)), key=lambda i: -len(texts[i]))
    while order:
        size = max(1, _BATCH // (len(texts[order[0]]) + _FRAME))
        yield order[:size]
        order = order[size:]


def load_embedder(name: str) -> Embedder | None:
    """A model that fastembed lists, or a Hugging Face repository or folder of ONNX weights. None if unavailable."""
    try:
        from fastembed import TextEmbedding
        from huggingface_hub.constants import HF_ASSETS_CACHE, HF_HUB_CACHE

        if any(known["model"] == name for known in TextEmbedding.list_supported_models()):
            embedder = Embedder(name, partial(TextEmbedding, name, cache_dir=HF_HUB_CACHE))
        else:
            embedder = _load(name, Path(name) if Path(name).is_dir() else _download(name))
    except Exception as error:  # The hub, the tokenizer and the runtime each have their own errors.
        log.warning(
            "The embedding model %s could not be loaded (%s), so search and routing use keywords only. "
            "Allow access to huggingface.co, or set DESKMATE_EMBEDDING_MODEL to a folder that holds it.",
            name,
            type(error).__name__,
        )
        return None
    embedder.cache = Path(HF_ASSETS_CACHE, "deskmate")
    return embedder


def _download(name: str) -> Path:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache

    cached = [try_to_load_from_cache(name, file) for file in _FILES]
    if all(isinstance(path, str) for path in cached):
        return Path(str(cached[-1])).parent
    # One quick look first: with no network, the download itself would retry for half a minute.
    get_hf_file_metadata(hf_hub_url(name, "config.json"), timeout=15)
    log.info("Downloading the embedding model %s. This happens once.", name)
    return Path([hf_hub_download(name, file) for file in _FILES][-1]).parent


def _load(name: str, folder: Path) -> Embedder:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    alias = f"deskmate/{name}"
    if all(known["model"] != alias for known in TextEmbedding.list_supported_models()):
        TextEmbedding.add_custom_model(
            alias,
            pooling=PoolingType.MEAN,
            normalization=True,
            sources=ModelSource(hf=name),
            dim=json.loads((folder / "config.json").read_bytes())["hidden_size"],
            model_file=_WEIGHTS if (folder / _WEIGHTS).exists() else "onnx/model.onnx",
        )
    return Embedder(name, partial(TextEmbedding, alias, cache_dir=str(folder), specific_model_path=str(folder)))
