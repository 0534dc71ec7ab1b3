"""Prints the tables of docs/accuracy.md, for the built-in checkpoint or for the peer.

Usage: python -m bench.accuracy DATA [--peer | --exact] [--plot FILE]

The peer is dlib as `face_recognition` uses it: pip install dlib-bin face_recognition_models
"""

import argparse
import csv
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from bench import dlib_peer
from bench.protocols import PROTOCOLS
from sketchmodel.checkpoint import load_checkpoint
from sketchmodel.embedding import Modality, Vectors
from sketchmodel.evaluation.plots import plot_reports
from sketchmodel.evaluation.report import Accuracy, Encode, evaluate
from sketchmodel.evaluation.simulated import simulate_composites
from sketchmodel.lists import read_list
from sketchmodel.pipeline import Matcher
from sketchsearch.searches.standing import DEPTH, standings


def encode_by_peer(files: Sequence[Path], _: Modality) -> list[Vectors | None]:
    return [dlib_peer.encode(file, second_look=True) for file in files]


def remembering(encode: Encode) -> Encode:
    """The protocols share most of their pictures."""
    known: dict[Path, Vectors | None] = {}

    def encode_once(files: Sequence[Path], modality: Modality) -> list[Vectors | None]:
        new = [file for file in files if file not in known]
        known.update(zip(new, encode(new, modality), strict=True))
        return [known[file] for file in files]

    return encode_once


def annotated(probes: Path, out: Path) -> Path:
    """The probe list with each sketch's source set, and the photo that it was drawn from."""
    with out.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["person", "sketch", "photo", "set"])
        for row in read_list(probes, ["person", "sketch"]):
            sketch = row.file("sketch").resolve()
            source = sketch.parents[1].name
            if source == "cufs":
                source += "-" + sketch.name.split("_")[0]
            writer.writerow(
                [row["person"], sketch, sketch.parents[1] / "photo" / sketch.name, source]
            )
    return out


def print_standings(encode: Encode, gallery: Path, probes: Path) -> None:
    """How the first candidate is labelled when it is right, and when the person is absent."""
    photos, sketches = (
        read_list(gallery, ["person", "photo"]),
        read_list(probes, ["person", "sketch"]),
    )
    encoded = zip(photos, encode([row.file("photo") for row in photos], "photo"), strict=True)
    people, vectors = map(
        np.array,
        zip(*((row["person"], each) for row, each in encoded if each is not None), strict=True),
    )
    labels: dict[str, Counter[str]] = defaultdict(Counter)
    for row, query in zip(
        sketches, encode([row.file("sketch") for row in sketches], "sketch"), strict=True
    ):
        if query is not None:
            scores, own = vectors @ query, people == row["person"]
            outcome = "first is right" if own[scores.argmax()] else "first is wrong"
            for name, listed in ((outcome, scores), ("person absent", scores[~own])):
                labels[name][standings(np.sort(listed)[::-1][:DEPTH].tolist(), len(listed))[0]] += 1
    print(f"  first candidate's standing: { {name: dict(each) for name, each in labels.items()} }")


def print_row(label: str, accuracy: Accuracy) -> None:
    cells = (
        f"{getattr(accuracy, name):.1f} ({low:.0f}-{high:.0f})"
        for name, (low, high) in accuracy.intervals.items()
    )
    print(f"| {label} | {accuracy.probes:,} | {' | '.join(cells)} |", flush=True)


def main(data: Path, peer: bool, exact: bool, plot: Path | None, scratch: Path) -> None:
    matcher = Matcher(load_checkpoint(), torch.device("cpu"), exact)
    encode = remembering(encode_by_peer if peer else matcher.encode_files)
    lists = {
        name: (data / gallery, annotated(data / probes, scratch / probes))
        for name, (gallery, probes) in PROTOCOLS.items()
    }
    gallery, other_photo = lists["other-photo"]
    columns: dict[str, Modality] = {"drawn": "sketch", "photo-like": "photo"}
    for style, column in columns.items():
        probes = simulate_composites(
            matcher.finder, other_photo, data / "train.csv", column, scratch / style
        )
        lists[f"simulated composites, {style}"] = gallery, probes
    reports = {}
    for name, (gallery, probes) in lists.items():
        report = evaluate(
            encode,
            "dlib" if peer else matcher.model_id,
            gallery,
            probes,
            ["set"] if name == "viewed" else [],
        )
        reports[name] = report
        print_row(name, report)
        print(f"  no face in {report.undetected} probes, {report.gallery_undetected} photos")
        print(f"  rank-50 by gallery size: {report.rank_50_by_gallery_size}")
        for source, accuracy in report.groups.get("set", {}).items():
            print_row(f"{name}, {source}", accuracy)
        for count, accuracy in report.fusion.items():
            print_row(f"{name}, {count} fused", accuracy)
    print_standings(encode, *lists["other-photo"])
    if plot:
        plot_reports(reports, plot)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer", action="store_true")
    parser.add_argument("--exact", action="store_true", help="Keep to 32-bit floats.")
    parser.add_argument("--plot", type=Path)
    with TemporaryDirectory() as folder:
        main(**vars(parser.parse_args()), scratch=Path(folder))
