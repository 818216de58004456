"""Gives a measurement's one-node testnet an embedding model."""

import time

from rig import Hive

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
DIMENSIONS = 384


def embed_everything(hive: Hive, beliefs: int) -> None:
    """Restarts the node with the model, and waits until it has a vector for each of its `beliefs`."""
    settings = hive.folder / "node0/node.toml"
    hive.run("testnet", "kill", "0")
    settings.write_text(f'recall_model = "{MODEL}"\n{settings.read_text()}')
    hive.run("testnet", "start", "0")
    while (
        sum(it.stat().st_size for it in hive.folder.glob("node0/data/derived/recall/meanings/*")) < DIMENSIONS * beliefs
    ):
        time.sleep(1)
