"""Thumbnails are drawn on request, so there is no second copy of a face to store or erase."""

import io

import numpy as np
from PIL import Image

from sketchmodel.alignment import Frame, Pose
from sketchmodel.embedding import Placement
from sketchmodel.images import WORKING_SIDE, decode_page

FRAME = Frame(width=192, height=240, eye_distance=48, centre_y=138)


def thumbnail(content: bytes, placement: Placement) -> bytes:
    """The head, upright, as a JPEG."""
    axis = complex(placement.axis_x, placement.axis_y)
    needed_side = min(WORKING_SIDE, round(FRAME.eye_distance / abs(axis)) + 1)
    page = decode_page(content, int(placement.page), "RGB", needed_side)
    side = max(page.size)
    pose = Pose(side * complex(placement.centre_x, placement.centre_y), side * axis)
    output = io.BytesIO()
    Image.fromarray(FRAME.crop(np.asarray(page), pose)).save(output, "JPEG", quality=88)
    return output.getvalue()
