import uuid
from datetime import datetime

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from sketchsearch.database import UNIQUE_IDS, Base, now
from sketchsearch.gallery.models import Photo


class Search(Base):
    __tablename__ = "searches"
    __table_args__ = UNIQUE_IDS

    number: Mapped[int] = mapped_column(primary_key=True)
    id: Mapped[uuid.UUID] = mapped_column(unique=True, default=uuid.uuid4)
    user: Mapped[str] = mapped_column(ForeignKey("users.name"), index=True)
    case: Mapped[str]
    model_id: Mapped[str]
    people_searched: Mapped[int]
    created_at: Mapped[datetime] = mapped_column(default=now)

    sketches: Mapped[list["Sketch"]] = relationship(order_by="Sketch.position")
    candidates: Mapped[list["Candidate"]] = relationship(order_by="Candidate.rank")


class Sketch(Base):
    __tablename__ = "sketches"

    search_number: Mapped[int] = mapped_column(ForeignKey("searches.number"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    file: Mapped[str]
    sha256: Mapped[str]
    media_type: Mapped[str]


class Candidate(Base):
    """Holds nothing of the person but a link to the photo, which an erasure cuts."""

    __tablename__ = "candidates"

    search_number: Mapped[int] = mapped_column(ForeignKey("searches.number"), primary_key=True)
    rank: Mapped[int] = mapped_column(primary_key=True)
    score: Mapped[float]
    photo_id: Mapped[int | None] = mapped_column(
        ForeignKey("photos.id", ondelete="SET NULL"), index=True
    )

    photo: Mapped[Photo | None] = relationship()
