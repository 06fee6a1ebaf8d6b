"""Prepares ResNet-18's weights, image and NumPy logits in a folder, or judges a run by them."""

import sys
from pathlib import Path

import numpy as np
import resnet18_numpy
from safetensors.numpy import load_file, save_file

TABBY, EGYPTIAN_CAT = 281, 285  # ImageNet's five house cats lie between these


def seeded(folder):
    random = np.random.default_rng(18)
    weights = resnet18_numpy.seeded_weights(random)
    prepare(folder, weights, random.normal(0, 1, (2, 3, 40, 40)))


def published(folder):
    from huggingface_hub import hf_hub_download
    from skimage import data, transform

    weights = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    cat = transform.resize(data.chelsea()[:, 75:375], (224, 224))
    image = (cat - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    logits = prepare(folder, weights, image.transpose(2, 0, 1)[np.newaxis])
    assert TABBY <= logits.argmax() <= EGYPTIAN_CAT, logits.argmax()


def prepare(folder, weights, image):
    folder.mkdir(parents=True, exist_ok=True)
    image = image.astype(np.float32)
    logits = resnet18_numpy.logits(weights, image)
    save_file(weights, folder / "model.safetensors")
    np.save(folder / "image.npy", image)
    np.save(folder / "logits.npy", logits)
    return logits


def judge(folder, run, tolerance):
    wanted, got = np.load(folder / "logits.npy"), np.load(folder / run / "logits.npy")
    error = np.abs(got - wanted).max() / np.abs(wanted).max()
    print(f"{run}: top classes {got.argmax(axis=1)}, error {error:.1e} of the largest logit")
    assert error <= float(tolerance)
    assert (got.argmax(axis=1) == wanted.argmax(axis=1)).all()


{"seeded": seeded, "published": published, "judge": judge}[sys.argv[1]](
    Path(sys.argv[2]), *sys.argv[3:]
)
