from pathlib import Path

FACES = Path(__file__).parent / "faces"
