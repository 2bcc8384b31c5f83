"""Datasets as their config files describe them, and small made-up files in the official layouts."""

import io
import json
from pathlib import Path

from hydra import compose, initialize_config_dir
from hydra.utils import get_class
from omegaconf import OmegaConf
from PIL import Image

from pathways.data.embedded import container
from pathways.data.examples import Task

CONF = Path(__file__).parents[2] / "conf"
DEFAULTS = ["+protocol=open", "+task=recognition"]


def configured(name, *overrides):
    """The source and the task that `dataset=name` gives."""
    with initialize_config_dir(str(CONF), version_base=None):
        config = OmegaConf.to_container(compose(overrides=[*DEFAULTS, f"+dataset={name}", *overrides]))
    node = config["dataset"]
    return get_class(node.pop("_target_")).model_validate_json(json.dumps(node)), Task(**config["task"])


def load(name, data_dir, *overrides):
    source, task = configured(name, *overrides)
    return source.load(task, data_dir, seed=0)


def photo_bytes(number, size=(16, 12)):
    """A distinct, lopsided picture for each number."""
    image = Image.new("RGB", size, (number % 256, number // 256 % 256, 200))
    image.putpixel((0, 0), (255, 255, 255))
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return path


def add_photos(name, data_dir, *overrides):
    table = configured(name, *overrides)[0].table(data_dir)
    for number, image in enumerate(table.images()):
        if not container(image):
            write(image, photo_bytes(number))


def complete(name, data_dir, *overrides):
    add_photos(name, data_dir, *overrides)
    return load(name, data_dir, *overrides)


def summary(examples):
    return [(example.id, example.question, example.answer) for example in examples]


def captions(*records):
    return [[image, f"A photo of {caption}", "A false caption"] for image, caption in records]


def vsr_lines(*records):
    lines = [
        {
            "image": f"{image}.jpg",
            "image_link": f"http://images.cocodataset.org/train2017/{image}.jpg",
            "label": label,
            "relation": relation,
            "subj": "cat",
            "obj": "bed",
        }
        for image, label, relation in records
    ]
    return "".join(json.dumps(line) + "\n" for line in lines).encode()


def coco_instances(*instances):
    names = sorted({name for _, name, _ in instances})
    return {
        "categories": [{"id": names.index(name), "name": name} for name in names],
        "annotations": [
            {"image_id": image, "category_id": names.index(name), "area": area, "segmentation": [[0, 1]]}
            for image, name, area in instances
        ],
    }
