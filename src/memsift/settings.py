"""The server's settings. Each is declared here once, and is a flag, a variable and a key of the TOML file."""

import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import platformdirs
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    model_validator,
)

from memsift.domain.errors import InvalidError

DEFAULT_ENCODER = "ibm-granite/granite-embedding-97m-multilingual-r2"
Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
Names = Annotated[
    list[str],
    BeforeValidator(lambda given: given.replace(",", " ").split() if isinstance(given, str) else given),
]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, validate_default=True)

    home: Folder = Field(
        default_factory=lambda: platformdirs.user_data_path("memsift", appauthor=False),
        description="The folder that holds the store and memsift.toml.",
    )
    backup_dir: Folder | None = Field(None, description="The folder for backups; by default beside the home folder.")
    backups_kept: int = Field(7, ge=0, description="Automatic backups to keep of each kind; 0 disables them.")
    upkeep_seconds: float = Field(600, gt=0, description="How often to look for due backups, purges and checks.")
    host: str = Field("127.0.0.1", description="The address to listen on.")
    port: int = Field(8888, ge=0, le=65535, description="The port to listen on; 0 picks a free one.")
    api_key: SecretStr | None = Field(None, description="The key that every request must carry.")
    allow_open: bool = Field(False, description="Allow listening on a non-loopback address without a key.")
    allowed_hosts: Names = Field([], description="Extra host names to accept in requests.")
    most_requests: int = Field(256, ge=1, description="The limit on concurrent requests; any more get 503.")
    database_url: SecretStr | None = Field(None, description="A PostgreSQL URL, to use instead of SQLite.")
    large_bank: int = Field(
        30_000,
        ge=1,
        description="On PostgreSQL, a bank with this many memories is searched by database indexes, not in RAM.",
    )
    log_format: Literal["text", "json"] = Field("text", description="`json` logs one object per line.")
    webhook_allowed_hosts: Names = Field([], description="Private hosts or networks that webhooks may be sent to.")
    url: str | None = Field(None, description="The server that the command line talks to.")
    bank: str = Field("default", description="The bank that the command line works in.")
    mcp_tools: Literal["safe", "all"] = Field("safe", description="`all` adds the MCP tools that destroy data.")

    model_cache: Folder = Field(
        default_factory=lambda: platformdirs.user_cache_path("memsift", appauthor=False) / "models",
        description="The folder that holds the converted models.",
    )
    model_mirror: str | None = Field(None, description="A mirror of huggingface.co to download models from.")
    encoder: str = Field(DEFAULT_ENCODER, description="The embedding model: a Hugging Face name or local folder.")
    extractor: str | None = Field(
        None, description="A local folder with the base model of the extractor and the judge."
    )
    reranker: str = Field(
        "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1",
        description="The reranker for budget=high: a Hugging Face name or local folder.",
    )
    entailment: str = Field(
        "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7",
        description="The model that finds updates and helps to read conversations: the default, a copy, or `off`.",
    )
    model_retry_seconds: float = Field(60, gt=0, description="How long to wait before retrying a failed model load.")
    embedding_url: str | None = Field(None, description="An OpenAI-compatible base URL to use for embeddings.")
    embedding_model: str = Field("text-embedding-3-small", description="The model at embedding_url.")
    embedding_key: SecretStr | None = Field(None, description="The API key for embedding_url.")

    llm_url: str | None = Field(None, description="An OpenAI-compatible base URL, such as http://localhost:11434/v1.")
    llm_model: str | None = Field(None, description="The chat model at llm_url.")
    llm_key: SecretStr | None = Field(None, description="The API key for llm_url.")
    llm_daily_tokens: int = Field(1_000_000, ge=0, description="The LLM token limit per UTC day, for all banks.")
    llm_timeout_seconds: float = Field(120, gt=0, description="How long to wait for one LLM response.")
    llm_input_tokens: int = Field(12_000, ge=200, description="The most tokens of text to send in one LLM call.")
    llm_quiet_seconds: float = Field(300, ge=0, description="Idle time before the LLM reads a conversation.")

    @model_validator(mode="after")
    def _llm_is_whole(self) -> Self:
        if self.llm_url and not re.match(r"https?://[^\s/]", self.llm_url):
            raise InvalidError("setting 'llm_url': expected a URL, such as http://localhost:11434/v1")
        if bool(self.llm_url) != bool(self.llm_model):
            raise InvalidError("settings 'llm_url' and 'llm_model': an LLM needs both")
        if self.llm_key and not re.fullmatch("[!-~]*", self.llm_key.get_secret_value()):
            raise InvalidError("setting 'llm_key': it holds a space or a character that no key has")
        return self

    @property
    def backups(self) -> Path:
        folder = self.backup_dir or self.home.with_name(f"{self.home.name}-backups")
        if folder.resolve().is_relative_to(self.home.resolve()):
            raise InvalidError("setting 'backup_dir': it must be outside the home folder, or both are lost together")
        return folder

    @property
    def mcp_may_destroy(self) -> bool:
        return self.mcp_tools == "all"

    @property
    def server_file(self) -> Path:
        """Holds the URL of the server that last ran on this home folder."""
        return self.home / "server.url"

    @property
    def server_lock(self) -> Path:
        return self.home / "server.lock"

    @classmethod
    def load(cls, **flags: Any) -> "Settings":
        """Flags win over the environment, which wins over the file."""
        variables = {name.lower(): value for name, value in os.environ.items()}
        given = {name: value for name in cls.model_fields if (value := variables.get(f"memsift_{name}"))}
        given |= {name: value for name, value in flags.items() if value is not None}
        try:
            named = os.environ.get("MEMSIFT_CONFIG")
            path = Path(named) if named else config_file(cls(**given).home)
            return cls(**(_read_toml(path) if named or path.exists() else {}) | given)
        except ValidationError as error:
            first = error.errors()[0]
            problem = "no such setting" if first["type"] == "extra_forbidden" else first["msg"]
            raise InvalidError(f"setting '{first['loc'][0]}': {problem}") from None


def config_file(home: Path) -> Path:
    return Path(os.environ.get("MEMSIFT_CONFIG") or home / "memsift.toml")


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InvalidError(f"cannot read {path} as UTF-8 TOML: {error}") from None
    return {key.lower().replace("-", "_"): value for key, value in table.items()}
