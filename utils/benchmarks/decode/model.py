"""Llama-style models with seeded weights, under Hugging Face's names."""

from dataclasses import dataclass

import numpy as np

from ..harness import Array

HEAD, CONTEXT, THETA, EPS = 64, 256, 100000.0, 1e-5


@dataclass(frozen=True)
class Model:
    name: str
    vocabulary: int
    width: int
    hidden: int
    layers: int
    kv_heads: int

    @property
    def heads(self) -> int:
        return self.width // HEAD

    @property
    def cache_shape(self) -> tuple[int, ...]:
        return (self.layers, 2, self.kv_heads, CONTEXT, HEAD)

    def consts(self) -> dict[str, float]:
        """Those of llama.ein."""
        sizes = {"VOCAB": self.vocabulary, "WIDTH": self.width, "HIDDEN": self.hidden}
        counts = {"LAYERS": self.layers, "HEADS": self.heads, "KV_HEADS": self.kv_heads}
        return {**sizes, **counts, "CONTEXT": CONTEXT, "THETA": THETA, "EPS": EPS}

    def weights(self) -> dict[str, Array]:
        random = np.random.default_rng(0)
        width, shared = self.width, self.kv_heads * HEAD
        layer = {
            "input_layernorm": (width,),
            "self_attn.q_proj": (width, width),
            "self_attn.k_proj": (shared, width),
            "self_attn.v_proj": (shared, width),
            "self_attn.o_proj": (width, width),
            "post_attention_layernorm": (width,),
            "mlp.gate_proj": (self.hidden, width),
            "mlp.up_proj": (self.hidden, width),
            "mlp.down_proj": (width, self.hidden),
        }
        shapes = {"embed_tokens": (self.vocabulary, width), "norm": (width,)}
        for number in range(self.layers):
            shapes |= {f"layers.{number}.{name}": shape for name, shape in layer.items()}

        def draw(shape: tuple[int, ...]) -> Array:
            values: Array = random.random(shape, dtype=np.float32) - 0.5
            return values + 1 if len(shape) == 1 else values * shape[1] ** -0.5

        return {f"model.{name}.weight": draw(shape) for name, shape in shapes.items()}


# SmolLM2-135M; and three layers of Llama 3.2 1B, with an eighth of its vocabulary.
MODELS = [Model("135M", 49152, 576, 1536, 30, 3), Model("wide", 16384, 2048, 8192, 3, 8)]
