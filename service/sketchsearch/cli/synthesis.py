from pathlib import Path
from typing import Annotated

import typer

from sketchsearch.cli.options import Device

Aligned = Annotated[
    bool, typer.Option("--aligned", help="Take 200x250 CUFS frames as they are: find no faces.")
]


def synthesize(
    photos: Annotated[
        Path, typer.Argument(exists=True, help="A photo, a folder, or a list with a photo column.")
    ],
    out: Annotated[Path, typer.Option(file_okay=False, help="Gets <stem>.png for each photo.")],
    model: Annotated[
        Path | None,
        typer.Option(envvar="SKETCHSEARCH_SKETCH_MODEL", help="A folder from 'train mrnf'."),
    ] = None,
    aligned: Aligned = False,
    device: Device = "auto",
) -> None:
    """Draw photos as sketches, with no server. Exits with 1 if any could not be drawn."""
    from tqdm import tqdm

    from sketchmodel.devices import choose_device
    from sketchmodel.errors import InputError
    from sketchmodel.mrnf.artist import load_artist, synthetic_png
    from sketchmodel.mrnf.files import plan_drawings
    from sketchmodel.mrnf.framing import finder_unless, read_frame

    plan = plan_drawings(photos, out)
    chosen_device = choose_device(device)
    artist, finder = load_artist(model, chosen_device), finder_unless(aligned, chosen_device)
    drawn = 0
    with tqdm(plan.items(), "Drawing", unit="photo", disable=None) as progress:
        for photo, target in progress:
            try:
                sketch = artist.draw(read_frame(photo, finder))
            except InputError as error:
                progress.write(str(error), file=typer.get_text_stream("stderr"))
                continue
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(synthetic_png(sketch, captioned=False))
            drawn += 1
    typer.echo(f"Drew {drawn:,} of {len(plan):,} photos into {out}.")
    if drawn < len(plan):
        raise typer.Exit(1)
