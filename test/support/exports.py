"""Hugging Face's networks as PyTorch exports them, with real inputs of several sizes.

Each comes published, or shrunk to one narrow layer with seeded weights. Exports are kept beside the
downloads, since one takes up to a minute.
"""

import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from huggingface_hub import constants, hf_hub_download
from tokenizers import Tokenizer

KEPT = Path(constants.HF_HOME) / "einkorn-exports"

SENTENCES = [
    "Einkorn is among the first plants that people grew.",
    "It rained.",
    "The ferry leaves at noon, unless the wind rises, in which case the harbour master will "
    "keep every boat at its mooring until the following morning and refund the tickets.",
]


def tokens(repository, rows):
    tokenizer = Tokenizer.from_file(hf_hub_download(repository, "tokenizer.json"))
    tokenizer.enable_padding()
    encoded = tokenizer.encode_batch([SENTENCES[row] for row in rows])
    return np.array([e.ids for e in encoded]), np.array([e.attention_mask for e in encoded])


def sentences(network, _):
    for rows in [0, 1], [1], [2, 1, 0]:
        ids, mask = tokens(network.repository, rows)
        yield {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}


def photographs(_, config):
    from skimage import data, transform

    side = config.get("image_size", 224)
    pictures = [data.chelsea(), data.coffee(), data.astronaut()]
    pixels = np.stack([transform.resize(p, (side, side), anti_aliasing=False) for p in pictures])
    pixels = np.ascontiguousarray((2 * pixels - 1).transpose(0, 3, 1, 2), np.float32)
    return [{"pixel_values": pixels[rows]} for rows in ([0, 1], [2], [2, 1, 0])]


def continuations(network, config):
    """A few tokens after a past, a prompt with no past, and one token. The pasts are noise."""
    layers, heads = config.get("n_layer", 12), config.get("n_head", 12)
    for rows, past, new in ([0, 1], 3, 4), ([2], 0, 21), ([2, 1, 0], 17, 1):
        ids, mask = tokens(network.repository, rows)
        shape = (len(rows), heads, past, config.get("n_embd", 768) // heads)
        cache = np.random.default_rng(past).standard_normal((2 * layers, *shape), np.float32)
        yield {
            "input_ids": ids[:, past : past + new],
            "attention_mask": mask[:, : past + new],
            "position_ids": np.tile(np.arange(past, past + new), (len(rows), 1)),
            **{f"past_{number}": part for number, part in enumerate(cache)},
        }


def recordings(network, config):
    """The spectrograms of rising tones, and the starts of transcripts."""
    frames = 2 * config.get("max_source_positions", 1500)
    for rows, length in ([0, 1], 5), ([2], 1), ([2, 1, 0], 9):
        time, band = np.linspace(0, 1, frames), np.linspace(0, 1, 80)[:, None]
        tones = [np.cos(40 * (band - time * (row + 1))) ** 8 * 1.5 - 0.7 for row in rows]
        yield {
            "input_features": np.array(tones, np.float32),
            "decoder_input_ids": tokens(network.repository, rows)[0][:, :length],
        }


@dataclass(frozen=True)
class Network:
    repository: str
    kind: str  # the class in transformers
    samples: Callable  # gives inputs; the first are those that it is traced with
    axes: dict  # the named sizes of the inputs, after the batch
    shrunk: dict = field(default_factory=dict)  # its configuration, when it is not as published


NARROW = {"hidden_size": 64, "num_attention_heads": 2, "intermediate_size": 96}
NETWORKS = {
    "resnet": Network(
        "microsoft/resnet-50",
        "ResNetForImageClassification",
        photographs,
        {},
        {"depths": [1, 1], "hidden_sizes": [32, 64], "embedding_size": 16, "image_size": 32},
    ),
    "vit": Network(
        "google/vit-base-patch16-224",
        "ViTForImageClassification",
        photographs,
        {},
        {**NARROW, "num_hidden_layers": 1, "image_size": 64},
    ),
    "bert": Network(
        "google-bert/bert-base-uncased",
        "BertModel",
        sentences,
        {name: {1: "S"} for name in ("input_ids", "attention_mask", "token_type_ids")},
        {**NARROW, "num_hidden_layers": 1},
    ),
    "gpt2": Network(
        "openai-community/gpt2",
        "GPT2LMHeadModel",
        continuations,
        {"input_ids": {1: "S"}, "position_ids": {1: "S"}, "attention_mask": {1: "T"}}
        | {f"past_{number}": {2: "P"} for number in range(24)},
        {"n_layer": 1, "n_head": 2, "n_embd": 64},
    ),
    "whisper": Network(
        "openai/whisper-tiny",
        "WhisperForConditionalGeneration",
        recordings,
        {"decoder_input_ids": {1: "S"}},
        {"d_model": 64, "max_source_positions": 40}
        | {f"{half}_layers": 1 for half in ("encoder", "decoder")}
        | {f"{half}_attention_heads": 2 for half in ("encoder", "decoder")}
        | {f"{half}_ffn_dim": 96 for half in ("encoder", "decoder")},
    ),
}


@dataclass(frozen=True)
class Export:
    name: str
    published: bool = True
    attention: str = "sdpa"
    opset: int = 17
    dynamo: bool = False

    def __str__(self):
        size, exporter = "" if self.published else "-shrunk", "-dynamo" * self.dynamo
        return f"{self.name}{size}-{self.attention}-{self.opset}{exporter}"

    def sizes(self):
        return {
            "N",
            *(name for axes in NETWORKS[self.name].axes.values() for name in axes.values()),
        }

    def samples(self):
        network = NETWORKS[self.name]
        return list(network.samples(network, {} if self.published else network.shrunk))

    def file(self):
        path = KEPT / f"{self}.onnx"
        if not path.exists():
            KEPT.mkdir(parents=True, exist_ok=True)
            unfinished = path.with_suffix(f".{os.getpid()}.onnx")
            with warnings.catch_warnings(action="ignore"):
                self.write(unfinished)
            unfinished.rename(path)
        return path

    def load(self):
        import torch
        import transformers

        network = NETWORKS[self.name]
        kind = getattr(transformers, network.kind)
        if self.published:
            return kind.from_pretrained(network.repository, attn_implementation=self.attention)
        torch.manual_seed(0)
        module = kind(kind.config_class(**network.shrunk, attn_implementation=self.attention))
        for name, weight in module.named_parameters():
            is_gain = weight.ndim == 1 and name.endswith("weight")
            weight.data.normal_(float(is_gain), 0.1)
        return module

    def write(self, path):
        import torch
        from transformers import DynamicCache

        inputs = self.samples()[0]
        pasts = [name for name in inputs if name.startswith("past_")]

        class Flat(torch.nn.Module):
            def forward(self, *tensors):
                named = dict(zip(inputs, tensors, strict=True))
                if not pasts:
                    return self.module(**named)[0]
                cache = DynamicCache()
                for layer, pair in enumerate(zip(pasts[::2], pasts[1::2], strict=True)):
                    cache.update(named.pop(pair[0]), named.pop(pair[1]), layer)
                logits = self.module(**named, past_key_values=cache)[0]
                return logits, *(x for layer in cache.layers for x in (layer.keys, layer.values))

        flat = Flat()
        flat.module = self.load()
        axes = {name: {0: "N", **NETWORKS[self.name].axes.get(name, {})} for name in inputs}
        sizes = (
            {"dynamic_shapes": (tuple(axes.values()),)} if self.dynamo else {"dynamic_axes": axes}
        )
        with torch.no_grad():
            torch.onnx.export(
                flat.eval(),
                tuple(torch.tensor(array) for array in inputs.values()),
                path,
                input_names=list(inputs),
                output_names=["y", *(name.replace("past", "present") for name in pasts)],
                opset_version=self.opset,
                dynamo=self.dynamo,
                external_data=False,
                verbose=False,
                **sizes,
            )
