"""Transformer encoders with seeded weights, as PyTorch exports Hugging Face's code."""

import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .images import images
from .model import BATCH, Inputs, Model

TOKENS, MOST_TOKENS, VOCABULARY = 128, 512, 30522
MINILM = {"hidden_size": 384, "num_hidden_layers": 6, "intermediate_size": 1536}


def export(network: Any, inputs: Inputs, axes: dict[int, str], path: Path) -> None:
    """Biases and gains start as 0 and 1, which the exporter would merge or drop."""
    import torch

    class FirstResult(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.network = network

        def forward(self, *tensors: torch.Tensor) -> Any:
            return self.network(*tensors)[0]

    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        torch.manual_seed(0)
        for name, weight in network.named_parameters():
            weight.normal_(1 if "norm.weight" in name.lower() else 0, 0.03)
        torch.onnx.export(
            FirstResult().eval(),
            tuple(map(torch.from_numpy, inputs.values())),
            path,
            input_names=list(inputs),
            output_names=["y"],
            dynamic_axes=dict.fromkeys(inputs, axes),
            opset_version=17,
            dynamo=False,
        )


def sentences(batch: int) -> Inputs:
    """The last few tokens are padding."""
    ids = np.random.default_rng(batch).integers(VOCABULARY, size=(batch, TOKENS))
    mask = np.ones_like(ids)
    mask[:, -5:] = 0
    return {"ids": ids, "mask": mask}


def write_bert(sizes: dict[str, Any], path: Path) -> None:
    from transformers import BertConfig, BertModel

    network = BertModel(BertConfig(**sizes), add_pooling_layer=False)
    export(network, sentences(2), {0: BATCH, 1: "S"}, path)


def write_vit(path: Path) -> None:
    from transformers import ViTConfig, ViTForImageClassification

    export(
        ViTForImageClassification(ViTConfig(id2label=dict.fromkeys(range(1000), ""))),
        images(2),
        {0: BATCH},
        path,
    )


MODELS = [
    Model("ViT-B16", write_vit, images),
    Model("BERT-base", partial(write_bert, {}), sentences, {"S": TOKENS}, {"S": MOST_TOKENS}),
    Model("MiniLM-L6", partial(write_bert, MINILM), sentences, {"S": TOKENS}, {"S": MOST_TOKENS}),
]
