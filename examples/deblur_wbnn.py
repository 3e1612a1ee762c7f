"""Deblur a photograph, with a trained WBNN as the prior (plug-and-play half-quadratic splitting).

Usage: python examples/deblur_wbnn.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import torch
from torch.fft import fft2, fftfreq, ifft2
from train_wbnn import compare, psnr, train, unseen_pictures

NOISE = 0.01


def squared_frequencies(shape):
    return fftfreq(shape[0])[:, None] ** 2 + fftfreq(shape[1]) ** 2


def solve(blurred, blur, guess, weight):
    """The picture that best explains the data while staying near the guess."""
    return ifft2((blur * fft2(blurred) + weight * fft2(guess)) / (blur**2 + weight)).real


def deblur(blurred, blur, network):
    picture = blurred
    for sigma in np.geomspace(0.15, 0.03, 8):
        picture = network(solve(blurred, blur, picture, 0.3 * (NOISE / sigma) ** 2), sigma)
    return picture


def main(folder):
    network = train(steps=150)
    for name, clean in unseen_pictures().items():
        frequencies = squared_frequencies(clean.shape)
        blur = torch.exp(-2 * (torch.pi * 1.6) ** 2 * frequencies)  # a Gaussian of 1.6 pixels
        blurred = ifft2(blur * fft2(clean)).real + NOISE * torch.randn_like(clean)
        # The linear filter is given the weight that turns out best, which a user could not know.
        linear = [
            solve(blurred, blur, 0 * clean, weight * frequencies) for weight in np.geomspace(0.01, 10, 30)
        ]
        results = {
            "Blurred": blurred,
            "Tuned Wiener filter": max(linear, key=lambda picture, clean=clean: psnr(picture, clean)),
            "WBNN prior": deblur(blurred, blur, network),
        }
        print(name, *(f"{label} {psnr(x, clean):.2f} dB" for label, x in results.items()), sep="   ")
        if name == "camera":
            compare(results, clean, folder / "wbnn-deblurring.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
