"""Runs the Dockerfile's build stage without Docker, leaving its environment in FOLDER/venv.

python scripts/rehearse_image.py FOLDER DEVICE=none
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def build_stage() -> list[list[str]]:
    stage = (ROOT / "Dockerfile").read_text().replace("\\\n", "").split("\nFROM ")[0]
    return [line.split(" ", 1) for line in stage.splitlines()[1:] if line and line[0] != "#"]


def copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(source, target, ignore=ignored, dirs_exist_ok=True)
    else:
        shutil.copy(source, target)


def rehearse(folder: Path, arguments: dict[str, str]) -> None:
    context, work = folder / "context", folder / "src"
    work.mkdir(parents=True)
    for rule in (ROOT / ".dockerignore").read_text().split():
        if rule.startswith("!"):
            copy(ROOT / rule[1:], context / rule[1:])
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    for instruction, written in build_stage():
        rest = written.replace("/opt/venv", str(folder / "venv"))
        if instruction == "RUN":
            subprocess.run(["sh", "-c", rest], cwd=work, env=env, check=True)
        elif instruction == "COPY":
            for source in rest.split()[:-1]:
                copy(context / source, work / Path(source).name)
        elif instruction in ("ARG", "ENV"):
            for name, value in (pair.split("=") for pair in rest.split()):
                env[name] = arguments.get(name, value).replace("$PATH", env["PATH"])
        elif instruction != "WORKDIR":
            sys.exit(f"{instruction} cannot be rehearsed.")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    rehearse(Path(sys.argv[1]).resolve(), dict(each.split("=", 1) for each in sys.argv[2:]))
