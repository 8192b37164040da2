"""Compares each backbone's feature maps with timm's, on the same pictures and weights.

timm is no dependency of fruitlab, so this takes the Python of another environment, which has it.
"""

import argparse
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from benchmarks.conditions import print_conditions
from ml.images.features import image_features, picture_for
from ml.images.weights import BACKBONES, weights_of
from ml.networks.backbones import feature_map
from ml.networks.network import use_threads

# It builds the model by name, and takes the weights, the mean and the SD from timm's own sources.
TIMM = """
import sys, time, numpy as np, timm, torch
torch.set_num_threads(1)
name, path = sys.argv[1:]
model = timm.create_model(name, pretrained=True).eval()
mean, sd = (torch.tensor(model.pretrained_cfg[key]) for key in ("mean", "std"))
pictures = ((torch.from_numpy(np.load(path)) - mean) / sd).permute(0, 3, 1, 2)
with torch.inference_mode():
    model.forward_features(pictures[:1])
    started = time.process_time()
    maps = torch.cat([model.forward_features(picture[None]) for picture in pictures])
print(timm.__version__, torch.__version__, (time.process_time() - started) / len(maps))
np.save(path, maps.permute(0, 2, 3, 1).numpy())
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="a Python that has timm")
    parser.add_argument("photos", type=Path, nargs="+")
    arguments = parser.parse_args()
    use_threads(1)
    photos = [np.asarray(Image.open(path).convert("RGB")) for path in arguments.photos]
    for name, as_tomato_paper in [*((name, False) for name in BACKBONES), ("vgg16", True)]:
        pictures = np.stack([picture_for(photo, name, as_tomato_paper) for photo in photos])
        maps = np.stack([feature_map(weights_of(name), picture) for picture in pictures])
        started = time.process_time()
        features = image_features(photos, name, as_tomato_paper=as_tomato_paper)
        our_s = (time.process_time() - started) / len(photos)
        with TemporaryDirectory() as folder:
            np.save(path := Path(folder, "pictures.npy"), pictures)
            argv = [arguments.python, "-c", TIMM, BACKBONES[name].repository.removeprefix("timm/"), path]
            timm, torch, their_s = subprocess.check_output(argv, text=True).split()
            theirs = np.load(path)
        their_features = theirs.reshape(len(photos), -1) if as_tomato_paper else theirs.mean(axis=(1, 2))
        print(
            f"{name} at {pictures.shape[1]} px, {features.shape[1]} features: largest difference",
            f"{np.abs(features - their_features).max():.1e} in features up to {their_features.max():.1f},",
            f"{np.abs(maps - theirs).max():.1e} in maps;",
            f"{1000 * our_s:.0f} ms of CPU an image, timm {1000 * float(their_s):.0f} ms",
        )
    print(f"{len(photos)} photos; timm {timm}, torch {torch}")
    print_conditions()


if __name__ == "__main__":
    main()
