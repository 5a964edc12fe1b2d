"""Runs a sentence-embedding model with onnxruntime."""

import hashlib
import json
import os
import threading
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer, Truncation

from bethink import Embedding
from bethink_plugins.embedders.onnx.files import ModelFiles
from bethink_plugins.embedders.onnx.settings import OnnxSettings
from bethink_plugins.embedders.onnx.words import pool_words
from bethink_support.background import in_background

# onnxruntime's telemetry is on unless this is set before the import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

_CPU = "CPUExecutionProvider"
_GPUS = ("CUDAExecutionProvider", "ROCMExecutionProvider", "MIGraphXExecutionProvider")
_WINDOW_KEYS = ("max_position_embeddings", "model_max_length", "max_seq_length")

# A CPU gains nothing from large batches, and a query may have to wait for one.
_CPU_BATCH_TOKENS = 128
_GPU_BATCH_TOKENS = 8192


class OnnxModel:
    def __init__(self, files: ModelFiles, settings: OnnxSettings) -> None:
        self._settings = settings

        # Two runs side by side get more done than one on twice the threads. A query's run also
        # leaves half the cores to the rest of its search.
        threads = settings.threads or min(os.cpu_count() or 1, 4)
        self._runs_two = threads > 1

        # None of these holds the GIL, and a prompt may be waiting.
        session = in_background(partial(_open_session, files.graph, settings, max(threads // 2, 1)))
        tokenizer = Tokenizer.from_file(files.tokenizer)
        tokenizer.padding = tokenizer.truncation = None
        self._tokenizer = tokenizer.compile()
        self.identity = _fingerprint(files, settings)

        self._window = _window(files.configs)
        self._truncation = Truncation(max_length=self._window)

        self._session = session.result()
        self._inputs = {graph_input.name for graph_input in self._session.get_inputs()}
        self.provider: str = self._session.get_providers()[0]

        self._queries = threading.Condition()
        self._running_queries = 0
        self.embed_query = lru_cache(settings.cache_entries)(self._embed_query)

        self.query_tokens = settings.query_tokens
        self.max_tokens = self._window - len(self._encode(settings.document_prefix))
        self.dimensions = len(self.embed(["width"])[0].vector)

    def count_tokens(self, text: str) -> int:
        return len(self._tokenizer.encode(text, add_special_tokens=False))

    def embed(self, texts: Sequence[str]) -> list[Embedding]:
        encoded = {text: self._encode(self._settings.document_prefix + text) for text in texts}
        batches = list(self._batches(encoded))

        # They rise in length, so every second one is about half the work.
        theirs = batches[-2::-2] if self._runs_two else []
        beside = in_background(partial(self._embed_batches, theirs, encoded)) if theirs else None

        done = self._embed_batches(batches[::-2] if beside else batches, encoded)
        done |= beside.result() if beside else {}
        return [done[text] for text in texts]

    def _embed_batches(
        self, batches: list[list[str]], encoded: dict[str, list[int]]
    ) -> dict[str, Embedding]:
        done: dict[str, Embedding] = {}

        for batch in batches:
            with self._queries:
                self._queries.wait_for(lambda: not self._running_queries, timeout=0.25)

            done.update(zip(batch, self._run([encoded[text] for text in batch]), strict=True))

        return done

    def _embed_query(self, text: str) -> Embedding:
        with self._queries:
            self._running_queries += 1

        try:
            return self._run([self._encode(self._settings.query_prefix + text)])[0]
        finally:
            with self._queries:
                self._running_queries -= 1
                self._queries.notify_all()

    def _encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, truncation=self._truncation).ids

    def _batches(self, encoded: dict[str, list[int]]) -> Iterator[list[str]]:
        """Texts of like length together, so that little is padding."""
        budget = _CPU_BATCH_TOKENS if self.provider == _CPU else _GPU_BATCH_TOKENS
        batch: list[str] = []

        for text in sorted(encoded, key=lambda text: len(encoded[text])):
            if batch and (len(batch) + 1) * len(encoded[text]) > budget:
                yield batch
                batch = []
            batch.append(text)

        if batch:
            yield batch

    def _run(self, batch: list[list[int]]) -> list[Embedding]:
        ids = np.zeros((len(batch), max(map(len, batch))), np.int64)
        mask = np.zeros_like(ids)

        for row, tokens in enumerate(batch):
            ids[row, : len(tokens)] = tokens
            mask[row, : len(tokens)] = 1

        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        output = self._session.run(None, {name: feed[name] for name in self._inputs})[0]

        return [self._pool(tokens, states) for tokens, states in zip(batch, output, strict=True)]

    def _pool(self, tokens: list[int], states: Any) -> Embedding:
        states = states.astype(np.float32, copy=False)
        if states.ndim == 1:  # the graph has pooled already
            return Embedding(states / np.linalg.norm(states))

        states = states[: len(tokens)]
        vector = states[0] if self._settings.pooling == "cls" else states.mean(axis=0)
        # The first and last tokens are the model's own markers.
        words = pool_words(self._tokenizer.decode_tokens(tokens[1:-1]), states[1:-1])

        return Embedding(vector / np.linalg.norm(vector), *words)


def choose_providers(available: Sequence[str], device: str) -> list[str]:
    gpus = [name for name in _GPUS if name in available and device == "auto"]
    return [*gpus, _CPU]


def _open_session(graph: Path, settings: OnnxSettings, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # Otherwise its threads keep a core busy after each run, while the search needs it.
    options.add_session_config_entry("session.force_spinning_stop", "1")

    providers = choose_providers(onnxruntime.get_available_providers(), settings.device)
    return onnxruntime.InferenceSession(str(graph), options, providers=providers)


def _window(configs: list[Path]) -> int:
    stated = [json.loads(path.read_bytes()).get(key) for path in configs for key in _WINDOW_KEYS]
    return min([512, *(limit for limit in stated if isinstance(limit, int))])


def _fingerprint(files: ModelFiles, settings: OnnxSettings) -> str:
    """From the contents, so that a swapped file is noticed and a moved one is not."""
    digest = hashlib.sha256(f"{settings.pooling}|{settings.document_prefix}".encode())

    for path in (files.graph, files.tokenizer):
        with path.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())

    return f"onnx:{digest.hexdigest()[:16]}"
