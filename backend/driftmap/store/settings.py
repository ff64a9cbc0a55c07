"""Settings, read from ``DRIFTMAP_*`` environment variables."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

from platformdirs import user_data_path
from pydantic import ByteSize, Field, HttpUrl, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from driftmap.core.errors import InputError
from driftmap.core.refusals import refusal


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="DRIFTMAP_", env_ignore_empty=True)

    data_dir: Path = Field(user_data_path("driftmap"), description="Where datasets and results are kept.")
    database_url: str | None = Field(
        None, repr=False, description="A PostgreSQL URL. By default, SQLite in the data folder."
    )
    broker_url: str | None = Field(
        None, repr=False, description="A Redis URL. Without one, the server runs its own worker."
    )
    token: str | None = Field(
        None, repr=False, description="An administrator's token. By default, one kept in the data folder."
    )
    public_url: HttpUrl | None = Field(None, description="The address at which the team reaches the server.")
    allowed_hosts: str = Field("", description="Further host names that it answers to, separated by commas.")
    import_roots: Annotated[list[Path], NoDecode] = Field(
        [], description="Folders that an administrator may import from over HTTP, separated as in PATH."
    )
    max_upload: ByteSize = Field(ByteSize(64 * 2**30), description="The largest upload, such as 64GiB.")
    max_jobs: int = Field(500, ge=1, description="How many jobs one person may have queued or running.")
    max_storage: ByteSize = Field(
        ByteSize(250 * 10**9), description="What one person's uploads, datasets and results may take."
    )
    demo: Literal["full", "small", "none"] = Field("full", description="The demo made at first start.")
    threads: int | None = Field(None, ge=1, description="Threads of a worker. By default, one per core.")
    precompile: bool = Field(True, description="Whether an idle worker compiles every method as it starts.")
    lease_seconds: float = Field(15, gt=0, description="How long a silent worker keeps its shards.")
    log_format: Literal["text", "json"] = Field("text", description="json writes one object per line.")
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @field_validator("import_roots", mode="before")
    @classmethod
    def _split_folders(cls, value: Any) -> Any:
        return [part for part in value.split(os.pathsep) if part] if isinstance(value, str) else value

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().resolve()

    @property
    def embedded(self) -> bool:
        """Whether the server runs its own worker."""
        return self.broker_url is None


def load_settings(data_dir: Path | None = None) -> Settings:
    """The environment's settings, with the data folder that a command was given."""
    try:
        return Settings(**{"data_dir": data_dir} if data_dir else {})  # type: ignore[arg-type]
    except ValidationError as error:
        schema = Settings.model_json_schema()
        for name, setting in schema["properties"].items():
            setting["title"] = f"DRIFTMAP_{name.upper()}"
        raise InputError(str(refusal(error.errors(), schema))) from None
