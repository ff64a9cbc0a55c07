"""A job keeps its name and owner, and the rest moves to a computation, which identical jobs share.

Each computation takes its job's id, so results, work folders and shards keep their names.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _moved_columns() -> list[sa.Column[Any]]:
    return [
        sa.Column("dataset_id", sa.String(), nullable=False),
        sa.Column("flux", sa.String(), nullable=False),
        sa.Column("method", sa.String(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("parameters", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("resolved", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("input_checksum", sa.String(), nullable=True),
        sa.Column("version", sa.String(), nullable=False),
        sa.Column("fingerprint", sa.String(), nullable=True),
        sa.Column("status", sa.String(), nullable=False),
        sa.Column("run", sa.String(), nullable=False),
        sa.Column("restarts", sa.Integer(), nullable=False),
        sa.Column("stage", sa.String(), nullable=True),
        sa.Column("shards_done", sa.Integer(), nullable=False),
        sa.Column("shards_total", sa.Integer(), nullable=False),
        sa.Column("started_at", sa.DateTime(), nullable=True),
        sa.Column("finished_at", sa.DateTime(), nullable=True),
        sa.Column("error", sa.String(), nullable=True),
        sa.Column("error_field", sa.String(), nullable=True),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("summary", sa.JSON(none_as_null=True), nullable=False),
    ]


def upgrade() -> None:
    op.create_table(
        "computations",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("expected_size", sa.BigInteger(), nullable=False),
        *_moved_columns(),
        sa.ForeignKeyConstraint(["dataset_id"], ["datasets.id"], name=op.f("fk_computations_dataset_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_computations")),
        sa.UniqueConstraint("fingerprint", name=op.f("uq_computations_fingerprint")),
    )
    op.create_index(op.f("ix_computations_dataset_id"), "computations", ["dataset_id"])
    op.create_index(op.f("ix_computations_status"), "computations", ["status"])

    moved = [column.name for column in _moved_columns()]
    names = ", ".join(moved)
    op.execute(f"INSERT INTO computations (id, expected_size, {names}) SELECT id, size, {names} FROM jobs")
    op.add_column("jobs", sa.Column("computation_id", sa.String()))
    op.execute("UPDATE jobs SET computation_id = id")

    with op.batch_alter_table("jobs") as jobs:
        jobs.drop_index(op.f("ix_jobs_dataset_id"))
        jobs.drop_index(op.f("ix_jobs_status"))
        jobs.drop_constraint(op.f("uq_jobs_fingerprint"), type_="unique")
        jobs.drop_constraint(op.f("fk_jobs_dataset_id"), type_="foreignkey")
        for name in moved:
            jobs.drop_column(name)
        jobs.alter_column("computation_id", existing_type=sa.String(), nullable=False)
        jobs.create_foreign_key(op.f("fk_jobs_computation_id"), "computations", ["computation_id"], ["id"])
        jobs.create_index(op.f("ix_jobs_computation_id"), ["computation_id"])
