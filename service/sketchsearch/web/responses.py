from typing import Any

from fastapi import Response

PICTURE: dict[str, Any] = {
    "response_class": Response,
    "responses": {
        200: {"content": {"image/*": {"schema": {"type": "string", "format": "binary"}}}}
    },
}


def original(content: bytes, media_type: str) -> Response:
    """A user's file. It may be a PDF with scripts in it, so the browser is told to run nothing."""
    return Response(content, media_type=media_type, headers={"Content-Security-Policy": "sandbox"})
