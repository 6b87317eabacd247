"""How a group of settings is read: flags first, then NEXTURL_* variables, then the TOML file."""

import difflib
import importlib
import os
import pkgutil
import tomllib
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ValidationError
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)

import nexturl.settings
from nexturl.errors import NexturlError

CONFIG_VARIABLE = "NEXTURL_CONFIG"


def _one_per_line(value: object) -> object:
    return value.splitlines() if isinstance(value, str) else value


def _comma_separated(value: object) -> object:
    texts = [value] if isinstance(value, str) else value
    if isinstance(texts, list | tuple):
        return [word for text in texts for word in str(text).replace(",", " ").split()]
    return value


Words = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_comma_separated)]
"""A list whose items hold no comma or space: repeat the flag, or separate them with commas."""
Texts = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_one_per_line)]
"""A list of free texts, such as patterns: repeat the flag, or give one per line."""


class Settings(BaseSettings):
    """A group of settings. A field's description is its help text and its entry in the manual."""

    model_config = SettingsConfigDict(env_prefix="NEXTURL_", env_ignore_empty=True, frozen=True)

    @classmethod
    def load(cls, **flags: Any) -> Self:
        try:
            return cls(**flags)
        except ValidationError as error:
            # The message leaves the value out, since it may be a secret.
            fault = error.errors()[0]
            reason = fault["msg"].removeprefix("Value error, ").rstrip(".")
            if not fault["loc"]:
                raise NexturlError(f"{reason}.") from None
            name = str(fault["loc"][0])
            raise NexturlError(
                f"The setting {name} is not valid: {reason}. "
                f"Correct {flag_name(name)}, NEXTURL_{name.upper()} or the settings file."
            ) from None

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        from_file = {name: value for name, value in _read_file().items() if name in cls.model_fields}
        return init_settings, env_settings, InitSettingsSource(settings_cls, from_file)


def flag_name(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def all_groups() -> list[type[Settings]]:
    package = nexturl.settings
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"{package.__name__}.{module.name}")
    groups = [group for group in Settings.__subclasses__() if group.__module__.startswith(package.__name__)]
    return sorted(groups, key=lambda group: group.__name__)


def _read_file() -> dict[str, Any]:
    path = os.environ.get(CONFIG_VARIABLE)
    if not path:
        return {}
    try:
        table = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise NexturlError(
            f"Cannot read the settings file {path}: {error}. Name a valid TOML file."
        ) from None
    values = {name.replace("-", "_"): value for name, value in table.items()}
    known = [name for group in all_groups() for name in group.model_fields]
    if unknown := sorted(values.keys() - known):
        nearest = difflib.get_close_matches(unknown[0], known, n=1)
        remedy = f"Did you mean {nearest[0]}?" if nearest else "Remove it, and use no [sections]."
        raise NexturlError(f"The settings file {path} has an unknown setting, {unknown[0]}. {remedy}")
    return values
