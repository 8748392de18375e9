"""ResNet-18 classifies a photograph.

    python resnet.py FOLDER PHOTOGRAPH [NAMES]

FOLDER has model.safetensors, as a download of timm/resnet18.a1_in1k does. NAMES is a text file with a line for each class.
"""

import argparse
from pathlib import Path

import ironwarp as iw
from ironwarp import nn

SIDE = 224
#: The share of a photograph's shorter side that is looked at.
CROP = 0.95
#: Of red, green and blue in ImageNet.
MEANS = (0.485, 0.456, 0.406)
DEVIATIONS = (0.229, 0.224, 0.225)


class Block(nn.Module):
    """Two convolutions, whose result is added to their input. The attributes have the names that the published weights have."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        self.conv1 = nn.Convolution(inputs, outputs, 3, stride=stride, padding=1, bias=False)
        self.bn1 = nn.BatchNorm(outputs)
        self.conv2 = nn.Convolution(outputs, outputs, 3, padding=1, bias=False)
        self.bn2 = nn.BatchNorm(outputs)
        self.downsample: list[nn.Module] = []
        if stride > 1:
            self.downsample = [nn.Convolution(inputs, outputs, 1, stride=stride, bias=False), nn.BatchNorm(outputs)]

    def forward(self, x: iw.Array) -> iw.Array:
        change = self.bn2(self.conv2(iw.relu(self.bn1(self.conv1(x)))))
        for layer in self.downsample:
            x = layer(x)
        return iw.relu(x + change)


class ResNet18(nn.Module):
    def __init__(self, classes: int = 1000, width: int = 64) -> None:
        self.conv1 = nn.Convolution(3, width, 7, stride=2, padding=3, bias=False)
        self.bn1 = nn.BatchNorm(width)
        self.pool = nn.MaxPool(3, stride=2, padding=1)
        self.layer1 = [Block(width, width, 1), Block(width, width, 1)]
        self.layer2 = [Block(width, 2 * width, 2), Block(2 * width, 2 * width, 1)]
        self.layer3 = [Block(2 * width, 4 * width, 2), Block(4 * width, 4 * width, 1)]
        self.layer4 = [Block(4 * width, 8 * width, 2), Block(8 * width, 8 * width, 1)]
        self.fc = nn.Linear(8 * width, classes)

    def forward(self, images: iw.Array) -> iw.Array:
        x = self.pool(iw.relu(self.bn1(self.conv1(images))))
        for block in self.layer1 + self.layer2 + self.layer3 + self.layer4:
            x = block(x)
        return self.fc.forward(x.mean(axis=(2, 3)))


def load(folder: Path) -> ResNet18:
    file = folder / "model.safetensors"
    weights = iw.load(file)
    if not isinstance(weights, dict) or "fc.weight" not in weights:
        raise ValueError(f"{file} holds no ResNet")
    classes, features = weights["fc.weight"].shape
    model = ResNet18(classes, features // 8)
    nn.restore_checkpoint(file, model.state)
    return model.eval()


def prepared(photograph: Path) -> iw.Array:
    """The middle of a photograph, as a batch of one image."""
    pixels = iw.image.load(photograph)
    pixels = iw.atleast_3d(pixels.astype(iw.float32) / (255 if pixels.dtype == iw.uint8 else 65535))
    # Grey serves for all three colours, and transparency is left out.
    pixels = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., [0, 0, 0]]
    side = max(1, round(min(pixels.shape[:2]) * CROP))
    top, left = ((length - side) // 2 for length in pixels.shape[:2])
    pixels = iw.image.resize(pixels[top : top + side, left : left + side], (SIDE, SIDE))
    pixels = (pixels - iw.asarray(MEANS, iw.float32)) / iw.asarray(DEVIATIONS, iw.float32)
    return pixels.transpose(2, 0, 1)[None]


def main() -> None:
    parser = argparse.ArgumentParser(description="ResNet-18 classifies a photograph.")
    parser.add_argument("folder", type=Path, help="a folder with model.safetensors")
    parser.add_argument("photograph", type=Path, help="a PNG or JPEG file")
    parser.add_argument("names", type=Path, nargs="?", help="a text file with a line for each class")
    arguments = parser.parse_args()
    try:
        logits = load(arguments.folder)(prepared(arguments.photograph))[0]
        names = [f"class {index}" for index in range(len(logits))]
        if arguments.names:
            names = arguments.names.read_text("utf-8-sig").strip().splitlines()
        if len(names) != len(logits):
            raise ValueError(f"there are {len(names)} names for {len(logits)} classes")
    except (OSError, ValueError) as error:
        parser.exit(1, f"error: {error}\n")
    chances, classes = iw.top_k(iw.softmax(logits), min(5, len(logits)))
    for chance, index in zip(chances.tolist(), classes.tolist(), strict=True):
        print(f"{chance:6.1%}  {names[index]}")


if __name__ == "__main__":
    main()
