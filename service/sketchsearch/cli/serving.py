from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    import uvicorn
    from fastapi import FastAPI

Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65535)]


def serve(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Run the API, with its own worker unless SKETCHSEARCH_WORKER_URL is set."""
    from sketchsearch.settings import load_settings
    from sketchsearch.web.app import create_app

    server(create_app(load_settings()), host, port).run()


def worker(host: Host = "127.0.0.1", port: Port = 8001) -> None:
    """Run the inference worker alone."""
    from sketchsearch.settings import load_settings
    from sketchsearch.worker.server import create_worker_app

    server(create_worker_app(load_settings()), host, port).run()


def migrate() -> None:
    """Create or upgrade the database. The other commands do this too when they start."""
    from sketchsearch.database import open_database
    from sketchsearch.settings import load_settings

    open_database(load_settings())


def server(app: "FastAPI", host: str, port: int, log_level: str = "info") -> "uvicorn.Server":
    import uvicorn

    # Paths hold people's ids, which an erasure could not remove from an access log.
    return uvicorn.Server(uvicorn.Config(app, host, port, access_log=False, log_level=log_level))
