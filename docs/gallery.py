"""Redraws pictures in docs/figures/: ``python docs/gallery.py RESULTS_DIR [NAME ...] [KEY=VALUE ...]``.

NAME is a picture's name without its ending. RESULTS_DIR gives its records and saved models, and is left as it
is: whatever else the figures need is run in a temporary folder. With no NAME, all are drawn but two, which
need data that the project does not ship:

    python docs/gallery.py build/suite critical_difference    # after python -m benchmarks suite
    python docs/gallery.py results/reference explain_photograph dataset.path=data/flowers/flower_photos
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image, ImageSequence

from mlbench.cli.main import main as mlbench
from mlbench.figures.catalogue import FIGURES
from mlbench.figures.render import few_colours

GALLERY = Path(__file__).with_name("figures")
FEW_ROWS = "dataset=circle_in_square dataset.train_size=60 model=bayes,forest,svm,tree"
COMMANDS = {
    f"{name}.{'gif' if entry.animated else 'png'}": f"plot {name}" for name, entry in FIGURES.items()
} | {
    "confusion.png": "plot confusion dataset=mnist model=bayes,kmeans",
    "learning_curves.png": "plot learning_curves dataset=mnist model=sigmoid",
    "pareto.png": "plot pareto dataset=mnist",
    **{f"{name}.png": f"plot {name} {FEW_ROWS}" for name in ("roc", "precision_recall", "calibration")},
    "explain_shap.png": "explain --index 0 model=svm dataset=iris",
    "explain_image.png": "explain --index 8 model=artmap dataset=mnist",
    "explain_table.png": "explain --index 0 model=artmap dataset=iris",
    "explain_photograph.png": "explain --index 3 model=nn_euclidean dataset=images features=pretrained",
}
OUTSIDE_DATA = ("critical_difference", "explain_photograph")
MOST_PIXELS, COLOURS = 800_000, 80
FILM_WIDTH, FILM_COLOURS = 570, 66


def shrink(source: Path, target: Path) -> None:
    with Image.open(source) as image:
        if image.format == "GIF":
            kept = [(f.convert("RGB"), f.info["duration"]) for f in ImageSequence.Iterator(image)][::2]
            first, *rest = (small(frame, FILM_WIDTH / image.width, FILM_COLOURS) for frame, _ in kept)
            durations = [max(duration, 150) for _, duration in kept]
            first.save(target, save_all=True, append_images=rest, duration=durations, loop=0)
        elif target.stem == "explain_photograph":  # a small palette would show as bands
            size = image.width * 2 // 3, image.height * 2 // 3
            image.convert("RGB").resize(size).save(target, optimize=True)
        else:
            scale = min(1, (MOST_PIXELS / image.width / image.height) ** 0.5)
            small(image.convert("RGB"), scale, COLOURS).save(target, optimize=True)


def small(image: Image.Image, scale: float, colours: int) -> Image.Image:
    size = round(scale * image.width), round(scale * image.height)
    return few_colours(image.resize(size, Image.Resampling.HAMMING), colours)


def main(results_dir: str, *words: str) -> int:
    names, overrides = [w for w in words if "=" not in w], [w for w in words if "=" in w]
    files = {Path(file).stem: file for file in COMMANDS}
    if set(names) - set(files):
        sys.exit(f"The names are {', '.join(files)}")
    chosen = [files[name] for name in names or files if names or name not in OUTSIDE_DATA]
    failed = []
    with TemporaryDirectory() as scratch:
        (runs := Path(scratch, "runs")).mkdir()
        for run in Path(results_dir, "runs").resolve().iterdir():
            (runs / run.name).symlink_to(run)
        # The sweep of ρ comes last, or its rows would crowd the other charts.
        for file in sorted(chosen, key=lambda file: file == "vigilance.png"):
            if file == "vigilance.png":
                mlbench(["run", "experiment=vigilance", *overrides, f"results_dir={scratch}"])
            drawn = Path(scratch, file)
            if mlbench([*COMMANDS[file].split(), *overrides, f"results_dir={scratch}", "-o", str(drawn)]):
                failed.append(file)
            else:
                shrink(drawn, GALLERY / file)
    if failed:
        print(f"Not redrawn: {', '.join(failed)}", file=sys.stderr)
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 1 else __doc__)
