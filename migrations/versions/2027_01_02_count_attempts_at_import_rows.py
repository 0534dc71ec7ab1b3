"""Count attempts at import rows"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("import_rows", sa.Column("attempts", INTEGER, nullable=False, server_default="0"))
