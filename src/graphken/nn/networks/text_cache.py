"""Sentence embeddings kept on disk, in a database for each encoder."""

import sqlite3
from collections.abc import Callable
from contextlib import closing

import numpy as np
import pyarrow as pa
import xxhash

from graphken.errors import InputError
from graphken.runtime import progress, sweeps, workspace

TEXTS_AT_ONCE = 512
SECONDS_TO_WAIT = 600  # for another run that is writing

Embed = Callable[[list[str]], np.ndarray]


def cached_embeddings(embed: Embed, texts: pa.Array, fingerprint: int) -> np.ndarray:
    """Every vector is read back from the cache, so a first run and a later one agree."""
    folder = workspace.cache_folder() / "text"
    embeddings = np.empty((0, 0), np.float32)
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        with closing(sqlite3.connect(folder / f"{fingerprint:016x}.sqlite", timeout=SECONDS_TO_WAIT)) as cache:
            cache.execute("create table if not exists vectors (text blob primary key, vector blob)")
            for block in progress.steps(sweeps.blocks(len(texts), TEXTS_AT_ONCE), "Encoding text"):
                vectors = _looked_up(cache, embed, texts[block].to_pylist())
                if block.start == 0:
                    embeddings = workspace.empty((len(texts), vectors.shape[1]), np.float32)
                workspace.write(embeddings, block.start, vectors)
    except (OSError, sqlite3.Error) as error:
        raise InputError(
            f"Cannot use the cache in {folder}: {error}. Delete it, or set GRAPHKEN_CACHE to another folder."
        ) from error
    return embeddings


def _looked_up(cache: sqlite3.Connection, embed: Embed, texts: list[str]) -> np.ndarray:
    keys = [xxhash.xxh3_128_digest(text.encode()) for text in texts]
    placeholders = ",".join("?" * len(keys))
    by_key = dict(cache.execute(f"select * from vectors where text in ({placeholders})", keys))
    if absent := {key: text for key, text in zip(keys, texts, strict=True) if key not in by_key}:
        vectors = embed(list(absent.values()))
        made = {key: vector.astype(np.float16).tobytes() for key, vector in zip(absent, vectors, strict=True)}
        with cache:
            cache.executemany("insert or ignore into vectors values (?, ?)", made.items())
        by_key |= made
    return np.frombuffer(b"".join(by_key[key] for key in keys), np.float16).reshape(len(keys), -1)
