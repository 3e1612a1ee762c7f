"""Train a deep WBNN on four photographs, and try it on two that it has not seen.

Usage: python examples/train_wbnn.py FOLDER
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pywt
import torch
from matplotlib.cbook import get_sample_data
from PIL import Image
from sklearn.datasets import load_sample_images

from wavefit.nn import WBNN


def grey(picture):
    return torch.tensor(np.atleast_3d(picture).mean(axis=2) / 255, dtype=torch.float32)


def unseen_pictures():
    portrait = plt.imread(get_sample_data("grace_hopper.jpg"))
    return {"camera": grey(pywt.data.camera()), "portrait": grey(portrait)}


def patches(pictures, count=12, size=61):
    """Random squares. With the layers' margin of 3 they are 64 wide."""
    for k in range(count):
        picture = pictures[k % len(pictures)]
        top, left = (int(torch.randint(n - size, ())) for n in picture.shape)
        yield picture[top : top + size, left : left + size].rot90(int(torch.randint(4, ())))


def train(steps=300):
    torch.manual_seed(0)
    pictures = [grey(p) for p in (pywt.data.aero(), pywt.data.ascent(), *load_sample_images().images)]
    network = WBNN()
    optimizer = torch.optim.Adam(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.05, total_steps=steps)
    for _ in range(steps):
        clean = torch.stack([*patches(pictures)])
        sigma = torch.empty(len(clean), 1, 1).uniform_(0.02, 0.16)
        error = network(clean + sigma * torch.randn_like(clean), sigma) - clean
        optimizer.zero_grad()
        (error.square() / sigma).mean().backward()
        optimizer.step()
        schedule.step()
    return network.requires_grad_(False)


def psnr(estimate, clean):
    return float(-10 * (estimate - clean).square().mean().log10())


def compare(results, clean, path):
    """Draw one part of each result, with its PSNR over the whole picture."""
    figure, panels = plt.subplots(1, len(results), figsize=(2.5 * len(results), 2.8), layout="constrained")
    for panel, (name, picture) in zip(panels, results.items(), strict=True):
        panel.imshow(picture[70:260, 160:350], cmap="gray", vmin=0, vmax=1, interpolation="none")
        panel.set_title(f"{name}: {psnr(picture, clean):.1f} dB", fontsize=10)
        panel.set_axis_off()
    figure.savefig(path, dpi=100)
    Image.open(path).convert("L").save(path, optimize=True)


@torch.no_grad()
def evaluate(trained, folder, sigma=0.1):
    for name, clean in unseen_pictures().items():
        noisy = clean + sigma * torch.randn_like(clean)
        results = {"Noisy": noisy, "Closed form": WBNN()(noisy, sigma), "Trained": trained(noisy, sigma)}
        print(name, *(f"{label} {psnr(x, clean):.2f} dB" for label, x in results.items()), sep="   ")
        if name == "camera":
            compare(results, clean, folder / "wbnn-training.png")


if __name__ == "__main__":
    evaluate(train(), Path(sys.argv[1]))
