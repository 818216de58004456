"""Where a hive is, what to trust of it, and who acts there."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict
from urllib.parse import quote_plus

import msgspec

from ._formats import parse_versioned
from .credentials import Key, read_private
from .errors import SetupError
from .network import Network

FilePath = str | os.PathLike[str]


class Options(TypedDict, total=False):
    """Either a hive's folder, or `nodes`, `network` and a credential. What is given overrides the folder."""

    dir: FilePath
    actor: str
    nodes: Sequence[str]
    network: Network | FilePath
    token: str
    key: Key | FilePath
    ca: FilePath


@dataclass(frozen=True)
class Settings:
    nodes: Sequence[str]
    network: Network
    credential: Key | str = field(repr=False)
    actor: str | None
    ca: FilePath | None
    # Where a validator keeps its sealed ballots.
    state: Path


class _ClientFile(msgspec.Struct):
    nodes: list[str]
    actor: str


def resolve(options: Options) -> Settings:
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unknown option {min(unknown)!r}: use {', '.join(Options.__annotations__)}")
    if "token" in options and "key" in options:
        raise SetupError("give `token` or `key`, not both")
    has_credential = "token" in options or "key" in options
    if "dir" in options or not (has_credential and "nodes" in options and "network" in options):
        folder = Path(options.get("dir") or os.environ.get("CREDENCE_DIR") or ".credence").absolute()
        options, state = _from_folder(folder, options, has_credential), folder / "actors"
    else:
        state = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser() / "credence"
    network, nodes = options["network"], options["nodes"]
    if isinstance(nodes, str) or not nodes:
        raise SetupError("`nodes` is a list of the nodes' API addresses, with at least one")
    network = network if isinstance(network, Network) else Network.load(network)
    return Settings(nodes, network, _credential(options), options.get("actor"), options.get("ca"), state)


def _from_folder(folder: Path, given: Options, has_credential: bool) -> Options:
    try:
        file = parse_versioned("client.json", (folder / "client.json").read_bytes(), _ClientFile, SetupError)
    except OSError as cause:
        for above in folder.parent.parents:
            if os.path.exists(above / folder.name / "client.json"):
                found = above / folder.name
                raise SetupError(f"{folder} holds no hive, but {found} does: name that with `dir`") from None
        raise SetupError(
            f"{folder} holds no hive ({cause.strerror}): start one with `credence testnet up`, join one with "
            "`credence login`, name its folder with `dir`, or give `nodes`, `network` and `token` or `key`"
        ) from None
    options = Options(nodes=file.nodes, network=folder / "network.json")
    if (folder / "ca.pem").exists():
        options["ca"] = folder / "ca.pem"
    if not has_credential:
        actor = options["actor"] = given.get("actor") or os.environ.get("CREDENCE_AS") or file.actor
        stem = quote_plus(actor, safe="*").replace("~", "%7E")
        key, token = (folder / "actors" / f"{stem}.{kind}" for kind in ("key", "token"))
        if key.exists():
            options["key"] = key
        elif token.exists():
            options["token"] = read_private(token).decode(errors="replace")
        else:
            raise SetupError(f"{folder} holds no key or token for {actor}: make one with `credence actor add`")
    return options | given


def _credential(options: Options) -> Key | str:
    if "key" in options:
        key = options["key"]
        return key if isinstance(key, Key) else Key.load(key)
    token = (options["token"] or "").strip()
    if not (token.startswith("credence_") and token.isascii() and token.isprintable()):
        raise SetupError("that is not a token: it should be one word that starts with credence_")
    return token
