"""Times the entailment model in Credence, PyTorch and ONNX Runtime, on the same pairs and cores.

It needs a Python with torch, transformers, onnx and onnxruntime, and about 8 GB of memory.
"""

import argparse
import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnxruntime
import torch
from onnxruntime.quantization import quantize_dynamic
from transformers import AutoModelForSequenceClassification, AutoTokenizer

ROOT = Path(__file__).resolve().parent.parent
BATCH = 8

Pair = tuple[str, str]
# From a batch's token ids and mask to its logits.
Forward = Callable[[Any, Any], Any]


def pairs_from_the_manual(count: int) -> list[Pair]:
    """Paragraphs of the length that the docs judge reads, each with a sentence of its own or of the next."""
    pages = sorted((ROOT / "docs").glob("*.md"))
    paragraphs = [" ".join(part.split()) for page in pages for part in page.read_text().split("\n\n")]
    prose = [text for text in paragraphs if 250 <= len(text) <= 600 and text[0].isalpha()]
    chosen = [prose[place * len(prose) // (count + 1)] for place in range(count + 1)]
    return [(chosen[place], re.split(r"(?<=\.) ", chosen[place + place % 2])[0]) for place in range(count)]


def time_credence(command: list[str], pairs: list[Pair], scratch: Path) -> dict[str, Any]:
    (scratch / "pairs.json").write_text(json.dumps(pairs))
    environment = {**os.environ, "CREDENCE_PAIRS": str(scratch / "pairs.json")}
    output = subprocess.run(command, cwd=ROOT, env=environment, check=True, stdout=subprocess.PIPE).stdout
    result: dict[str, Any] = json.loads(output)
    return result


def time_peer(forward: Forward, tokenizer: Any, pairs: list[Pair], entails_at: int) -> dict[str, Any]:
    def run(size: int) -> tuple[float, list[float]]:
        chances, start = [], time.perf_counter()
        for first in range(0, len(pairs), size):
            premises, hypotheses = zip(*pairs[first : first + size], strict=True)
            batch = tokenizer(list(premises), list(hypotheses), padding=True, return_tensors="pt")
            logits = torch.as_tensor(forward(batch["input_ids"], batch["attention_mask"]))
            chances += logits.softmax(-1)[:, entails_at].tolist()
        return time.perf_counter() - start, chances

    warm = tokenizer(*pairs[0], return_tensors="pt")
    forward(warm["input_ids"], warm["attention_mask"])
    singly, entails = run(1)
    return {"singly": singly, "together": run(BATCH)[0], "entails": entails}


def onnx_forward(path: Path, cores: int) -> Forward:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cores
    session = onnxruntime.InferenceSession(path, options)
    return lambda ids, mask: session.run(None, {"ids": ids.numpy(), "mask": mask.numpy()})[0]


def export(model: Any, folder: Path) -> tuple[Path, Path]:
    """The model for ONNX Runtime, in floats and with its standard 8-bit quantisation."""
    floats, integers = folder / "float.onnx", folder / "int8.onnx"
    example = torch.ones(2, 16, dtype=torch.long)
    axes = {name: {0: "batch", 1: "tokens"} for name in ("ids", "mask")}
    torch.onnx.export(model, (example, example), floats, input_names=["ids", "mask"], dynamic_axes=axes, dynamo=False)
    quantize_dynamic(floats, integers, op_types_to_quantize=["MatMul"])
    return floats, integers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=24)
    parser.add_argument("--bench", help="the built `pairs` benchmark; by default cargo builds and runs it")
    options = parser.parse_args()
    cargo = ["scripts/cargo.sh", "bench", "--quiet", "--package", "credence-language", "--bench", "pairs"]
    cores = len(os.sched_getaffinity(0))
    torch.set_num_threads(cores)
    torch.set_grad_enabled(False)
    # Pairs of like length share a batch, which spares the peers most padding.
    pairs = sorted(pairs_from_the_manual(options.pairs), key=lambda pair: len("".join(pair)))
    with tempfile.TemporaryDirectory() as scratch:
        results = {"Credence": time_credence([options.bench] if options.bench else cargo, pairs, Path(scratch))}
        folder = results["Credence"]["folder"]
        tokenizer = AutoTokenizer.from_pretrained(folder)
        model = AutoModelForSequenceClassification.from_pretrained(folder, dtype=torch.float32).eval()
        peers: dict[str, Forward] = {"PyTorch": lambda ids, mask: model(ids, mask).logits}
        for name, path in zip(("ONNX Runtime", "ONNX Runtime, 8-bit"), export(model, Path(scratch)), strict=True):
            peers[name] = onnx_forward(path, cores)
        for name, forward in peers.items():
            results[name] = time_peer(forward, tokenizer, pairs, model.config.label2id["entailment"])

    tokens = sum(len(tokenizer(*pair)["input_ids"]) for pair in pairs) / len(pairs)
    print(f"{len(pairs)} pairs of {tokens:.0f} tokens on average, on {cores} cores")
    print(f"PyTorch {torch.__version__}, ONNX Runtime {onnxruntime.__version__}")
    print(f"{'':20} {'pairs/s singly':>15} {'in batches':>11} {'largest error':>14}")
    for name, result in results.items():
        error = max(abs(a - b) for a, b in zip(result["entails"], results["PyTorch"]["entails"], strict=True))
        print(f"{name:20} {len(pairs) / result['singly']:15.2f} {len(pairs) / result['together']:11.2f} {error:14.3f}")


if __name__ == "__main__":
    main()
