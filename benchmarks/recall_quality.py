#!/usr/bin/env python3
"""How often recall finds the evidence for LoCoMo's questions, beside plain BM25 and plain embeddings.

Each conversation's observations are one scope's memories. A question counts if some observation cites a turn that the
question cites as evidence, and is a hit if such an observation is among the first 10 results. Questions of category 5
have no answer, and are left out. The embeddings need `pip install numpy onnxruntime 'tokenizers<0.23' huggingface_hub`.
"""

import argparse
import importlib
import json
import math
import re
import tempfile
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

from meanings import embed_everything
from rig import Hive

# The weights of recall's score were chosen on these conversations alone.
TUNED_ON = {"26", "30", "41", "42"}
RESULTS = 10
# A text, and the turns that it cites.
Cited = tuple[str, set[str]]
Scorer = Callable[[str], list[float]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("locomo", type=Path, help="data/locomo10.zip of github.com/snap-research/locomo")
    parser.add_argument("--credence", default="credence", help="the binary [default: credence]")
    parser.add_argument("--base-port", type=int)
    arguments = parser.parse_args()
    talks, embed = conversations(arguments.locomo), embedder()
    hits: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    ports = [f"--base-port={arguments.base_port}"] if arguments.base_port else []
    with tempfile.TemporaryDirectory() as scratch:
        hive = Hive(arguments.credence, Path(scratch) / "hive")
        with hive.up("--nodes=1", *ports) as testnet:
            memories = [{"content": text, "scope": name} for name, (held, _) in talks.items() for text, _ in held]
            (Path(scratch) / "memories.jsonl").write_text("".join(json.dumps(row) + "\n" for row in memories))
            beliefs = hive.run("validate", f"--file={scratch}/memories.jsonl")
            embed_everything(hive, len({belief["id"] for belief in beliefs}))
            connection = HTTPConnection(urlsplit(testnet["nodes"][0]["api"]).netloc)

            def recall(**query: str) -> set[str]:
                target = "/v1/recall?" + urlencode({"unchecked": "true", "limit": RESULTS, **query})
                connection.request("GET", target, headers={"Authorization": f"Bearer {testnet['token']}"})
                return {belief["content"] for belief in json.load(connection.getresponse())["results"]}

            for name, (held, questions) in talks.items():
                texts = [text for text, _ in held]
                baselines = {"plain BM25": bm25(texts), "plain embeddings": cosines(texts, embed)}
                connection.close()
                for question, evidence in questions:
                    found = {way: best(texts, scorer(question)) for way, scorer in baselines.items()}
                    found["Credence by words"] = recall(q=question, scope=name, by="words")
                    found["Credence"] = recall(q=question, scope=name)
                    wanted = {text for text, turns in held if turns & evidence}
                    for way, results in found.items():
                        hits["tuned on" if name in TUNED_ON else "held out"][way].append(bool(results & wanted))
    for part, ways in hits.items():
        for way, tally in ways.items():
            print(f"{part}: {way} {100 * sum(tally) / len(tally):.1f}% of {len(tally)}")


def conversations(path: Path) -> dict[str, tuple[list[Cited], list[Cited]]]:
    """Each one's observations and questions."""

    def cited(text: str, turns: object) -> Cited:
        return " ".join(text.split()), set(re.findall(r"D\d+:\d+", str(turns)))

    talks = {}
    with zipfile.ZipFile(path) as archive:
        for file in sorted(archive.namelist()):
            if name := re.search(r"/(\d+)\.json$", file):
                talk = json.loads(archive.read(file))
                sessions = [talk[key] for key in talk if key.endswith("observation")]
                held = [cited(row[0], row[1:]) for session in sessions for rows in session.values() for row in rows]
                asked = [cited(it["question"], it.get("evidence")) for it in talk["qa"] if it["category"] != 5]
                talks[name[1]] = held, [it for it in asked if any(it[1] & turns for _, turns in held)]
    return talks


def best(texts: list[str], scores: list[float]) -> set[str]:
    return {texts[place] for place in sorted(range(len(texts)), key=lambda place: -scores[place])[:RESULTS]}


def bm25(texts: list[str]) -> Scorer:
    """Over lower-case words, with k1 = 1.2 and b = 0.75."""
    counts = [Counter(re.findall(r"\w+", text.lower())) for text in texts]
    holders, usual = Counter(word for count in counts for word in count), sum(it.total() for it in counts) / len(texts)

    def score(words: set[str], count: Counter[str]) -> float:
        damping = 1.2 * (0.25 + 0.75 * count.total() / usual)
        rarity = {word: math.log1p((len(texts) - holders[word] + 0.5) / (holders[word] + 0.5)) for word in words}
        return sum(rarity[word] * count[word] / (count[word] + damping) for word in words)

    return lambda query: [score(set(re.findall(r"\w+", query.lower())) & count.keys(), count) for count in counts]


def cosines(texts: list[str], embed: Callable[[str], Any]) -> Scorer:
    vectors = importlib.import_module("numpy").array([embed(text) for text in texts])
    return lambda query: list(vectors @ embed(query))


def embedder() -> Callable[[str], Any]:
    """The model that recall uses, at full precision and through another library."""
    numpy, onnx, tokenizers, hub = map(
        importlib.import_module, ("numpy", "onnxruntime", "tokenizers", "huggingface_hub")
    )
    files = [hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", file) for file in ("tokenizer.json", "onnx/model.onnx")]
    tokenizer, options = tokenizers.Tokenizer.from_file(files[0]), onnx.SessionOptions()
    tokenizer.no_padding()
    options.intra_op_num_threads = 1
    session = onnx.InferenceSession(files[1], options)

    def embed(text: str) -> Any:
        ids = numpy.array([tokenizer.encode(text).ids])
        states = session.run(None, {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0})
        vector = states[0][0].mean(0)
        return vector / numpy.linalg.norm(vector)

    return embed


if __name__ == "__main__":
    main()
