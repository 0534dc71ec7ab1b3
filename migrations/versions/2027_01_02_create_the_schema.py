"""Create the schema"""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "audit_events",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("user", sa.Text(), nullable=True),
        sa.Column("address", sa.Text(), nullable=True),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("person_digest", sa.Text(), nullable=True),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_audit_events")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("audit_events", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_audit_events_at"), ["at"], unique=False)
        batch_op.create_index(
            batch_op.f("ix_audit_events_person_digest"), ["person_digest"], unique=False
        )

    op.create_table(
        "cases",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("reference", sa.Text(), nullable=False),
        sa.Column("purpose", sa.Text(), nullable=True),
        sa.Column("closed", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_cases")),
        sa.UniqueConstraint("reference", name=op.f("uq_cases_reference")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "loose_files",
        sa.Column("file", sa.Text(), nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("file", name=op.f("pk_loose_files")),
    )
    op.create_table(
        "people",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("agency_id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=True),
        sa.Column("sex", sa.Text(), nullable=True),
        sa.Column("birth_date", sa.Date(), nullable=True),
        sa.Column("height_cm", INTEGER, nullable=True),
        sa.Column("tags", sa.JSON(), nullable=False),
        sa.Column("collection", sa.Text(), nullable=True),
        sa.Column("legal_hold", sa.Text(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_people")),
        sa.UniqueConstraint("digest", name=op.f("uq_people_digest")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "removed_vectors",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("vector_id", INTEGER, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_removed_vectors")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "users",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("roles", sa.JSON(), nullable=False),
        sa.Column("disabled", sa.Boolean(), nullable=False),
        sa.Column("password_hash", sa.Text(), nullable=True),
        sa.Column("oidc_subject", sa.Text(), nullable=True),
        sa.Column("failed_sign_ins", INTEGER, nullable=False),
        sa.Column("locked_until", sa.DateTime(timezone=True), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_users")),
        sa.UniqueConstraint("name", name=op.f("uq_users_name")),
        sa.UniqueConstraint("oidc_subject", name=op.f("uq_users_oidc_subject")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "api_keys",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("ending", sa.Text(), nullable=False),
        sa.Column("user_id", INTEGER, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_api_keys_user_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_api_keys")),
        sa.UniqueConstraint("digest", name=op.f("uq_api_keys_digest")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("api_keys", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_api_keys_user_id"), ["user_id"], unique=False)

    op.create_table(
        "imports",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("dry_run", sa.Boolean(), nullable=False),
        sa.Column("total", INTEGER, nullable=False),
        sa.Column("ignored_columns", sa.JSON(), nullable=False),
        sa.Column("received", INTEGER, nullable=False),
        sa.Column("cancelled", sa.Boolean(), nullable=False),
        sa.Column("first_event", INTEGER, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["user"], ["users.name"], name=op.f("fk_imports_user")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_imports")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("imports", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_imports_fingerprint"), ["fingerprint"], unique=False)

    op.create_table(
        "memberships",
        sa.Column("case_id", INTEGER, nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["case_id"], ["cases.id"], name=op.f("fk_memberships_case_id")),
        sa.ForeignKeyConstraint(["user"], ["users.name"], name=op.f("fk_memberships_user")),
        sa.PrimaryKeyConstraint("case_id", "user", name=op.f("pk_memberships")),
    )
    with op.batch_alter_table("memberships", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_memberships_user"), ["user"], unique=False)

    op.create_table(
        "photos",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("person_id", INTEGER, nullable=False),
        sa.Column("file", sa.Text(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("media_type", sa.Text(), nullable=False),
        sa.Column("taken_on", sa.Date(), nullable=True),
        sa.Column("eyes", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("placement", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["person_id"], ["people.id"], name=op.f("fk_photos_person_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_photos")),
        sa.UniqueConstraint("sha256", "person_id", name=op.f("uq_photos_sha256_person_id")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("photos", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_photos_person_id"), ["person_id"], unique=False)

    op.create_table(
        "searches",
        sa.Column("number", INTEGER, nullable=False),
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("case_id", INTEGER, nullable=False),
        sa.Column("purpose", sa.Text(), nullable=True),
        sa.Column("measured", sa.JSON(), nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("filters", sa.JSON(), nullable=False),
        sa.Column("model_id", sa.Text(), nullable=False),
        sa.Column("people_searched", INTEGER, nullable=False),
        sa.Column("gallery_people", INTEGER, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("open_until", sa.Date(), nullable=True),
        sa.Column("last_photo_id", INTEGER, nullable=False),
        sa.Column("checked_photo_id", INTEGER, nullable=False),
        sa.ForeignKeyConstraint(["case_id"], ["cases.id"], name=op.f("fk_searches_case_id")),
        sa.ForeignKeyConstraint(["user"], ["users.name"], name=op.f("fk_searches_user")),
        sa.PrimaryKeyConstraint("number", name=op.f("pk_searches")),
        sa.UniqueConstraint("id", name=op.f("uq_searches_id")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("searches", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_searches_case_id"), ["case_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_searches_open_until"), ["open_until"], unique=False)

    op.create_table(
        "sign_ins",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("user_id", INTEGER, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("active_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_sign_ins_user_id")),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_sign_ins")),
    )
    with op.batch_alter_table("sign_ins", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_sign_ins_user_id"), ["user_id"], unique=False)

    op.create_table(
        "alerts",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("search_number", INTEGER, nullable=False),
        sa.Column("photo_id", INTEGER, nullable=False),
        sa.Column("rank", INTEGER, nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("seen", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["photo_id"], ["photos.id"], name=op.f("fk_alerts_photo_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["search_number"], ["searches.number"], name=op.f("fk_alerts_search_number")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_alerts")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("alerts", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_alerts_photo_id"), ["photo_id"], unique=False)
        batch_op.create_index(
            batch_op.f("ix_alerts_search_number"), ["search_number"], unique=False
        )

    op.create_table(
        "candidates",
        sa.Column("search_number", INTEGER, nullable=False),
        sa.Column("rank", INTEGER, nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("standing", sa.Text(), nullable=False),
        sa.Column("photo_id", INTEGER, nullable=True),
        sa.Column("person", sa.Text(), nullable=True),
        sa.Column("shown_name", sa.Text(), nullable=True),
        sa.Column("shown_to", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["photo_id"], ["photos.id"], name=op.f("fk_candidates_photo_id"), ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(
            ["search_number"], ["searches.number"], name=op.f("fk_candidates_search_number")
        ),
        sa.PrimaryKeyConstraint("search_number", "rank", name=op.f("pk_candidates")),
    )
    with op.batch_alter_table("candidates", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_candidates_photo_id"), ["photo_id"], unique=False)

    op.create_table(
        "flags",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("photo_id", INTEGER, nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("other_photo_id", INTEGER, nullable=True),
        sa.ForeignKeyConstraint(
            ["other_photo_id"],
            ["photos.id"],
            name=op.f("fk_flags_other_photo_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["photo_id"], ["photos.id"], name=op.f("fk_flags_photo_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_flags")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("flags", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_flags_other_photo_id"), ["other_photo_id"], unique=False
        )
        batch_op.create_index(batch_op.f("ix_flags_photo_id"), ["photo_id"], unique=False)

    op.create_table(
        "import_rows",
        sa.Column("import_id", INTEGER, nullable=False),
        sa.Column("number", INTEGER, nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=True),
        sa.Column("person", sa.Text(), nullable=True),
        sa.Column("person_digest", sa.Text(), nullable=True),
        sa.Column("details", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("file", sa.Text(), nullable=True),
        sa.Column("sha256", sa.Text(), nullable=True),
        sa.Column("photo_id", INTEGER, nullable=True),
        sa.Column("message", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["import_id"], ["imports.id"], name=op.f("fk_import_rows_import_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("import_id", "number", name=op.f("pk_import_rows")),
    )
    with op.batch_alter_table("import_rows", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_import_rows_person_digest"), ["person_digest"], unique=False
        )
        batch_op.create_index(
            batch_op.f("ix_import_rows_status_import_id_number"),
            ["status", "import_id", "number"],
            unique=False,
        )

    op.create_table(
        "marks",
        sa.Column("search_number", INTEGER, nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("rank", INTEGER, nullable=False),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["search_number"], ["searches.number"], name=op.f("fk_marks_search_number")
        ),
        sa.ForeignKeyConstraint(["user"], ["users.name"], name=op.f("fk_marks_user")),
        sa.PrimaryKeyConstraint("search_number", "user", "rank", name=op.f("pk_marks")),
    )
    op.create_table(
        "reviews",
        sa.Column("search_number", INTEGER, nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("submitted_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["search_number"], ["searches.number"], name=op.f("fk_reviews_search_number")
        ),
        sa.ForeignKeyConstraint(["user"], ["users.name"], name=op.f("fk_reviews_user")),
        sa.PrimaryKeyConstraint("search_number", "user", name=op.f("pk_reviews")),
    )
    op.create_table(
        "sketches",
        sa.Column("search_number", INTEGER, nullable=False),
        sa.Column("position", INTEGER, nullable=False),
        sa.Column("file", sa.Text(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("media_type", sa.Text(), nullable=False),
        sa.Column("eyes", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("placement", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["search_number"], ["searches.number"], name=op.f("fk_sketches_search_number")
        ),
        sa.PrimaryKeyConstraint("search_number", "position", name=op.f("pk_sketches")),
    )
    op.create_table(
        "vectors",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("photo_id", INTEGER, nullable=False),
        sa.Column("model_id", sa.Text(), nullable=False),
        sa.Column("values", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(
            ["photo_id"], ["photos.id"], name=op.f("fk_vectors_photo_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_vectors")),
        sa.UniqueConstraint("photo_id", "model_id", name=op.f("uq_vectors_photo_id_model_id")),
        sqlite_autoincrement=True,
    )
