"""Reads `NAME@URL#OPTION=VALUE,...`, and builds a service's URLs."""

import os
import re
from dataclasses import replace
from functools import lru_cache
from urllib.parse import urlsplit

from evenhand.core.errors import InputError
from evenhand.models.base import ModelSpec

_AT_URL = re.compile(r"@(?=\w+://|[\w.-]+:\d+(?:/|$))")


def split_options(name: str) -> tuple[str, dict[str, str]]:
    name, _, listed = name.partition("#")
    options = {}
    for entry in filter(None, listed.split(",")):
        option, equals, value = entry.partition("=")
        if not equals:
            raise InputError("Options after '#' in a model's name are written OPTION=VALUE,...")
        options[option.strip()] = value.strip()
    return name, options


def unfold(spec: ModelSpec) -> ModelSpec:
    """Move what the name carries to the spec's own fields. A judge has nothing but its name."""
    name, options = split_options(spec.name)
    name, *urls = _AT_URL.split(name, maxsplit=1)
    if not name:
        raise InputError(f"Name the model before its URL: {spec.backend}:NAME@URL.")
    if urls and spec.base_url and urls[0] != spec.base_url:
        raise InputError(f"The model {name!r} has two URLs. Give either @URL or --base-url.")
    url = urls[0] if urls else spec.base_url
    return replace(spec, name=name, base_url=url, options={**options, **spec.options})


def checked_url(url: str, where: str) -> str:
    """The URL is never quoted in the error, since it may hold a key."""
    url = url.strip()
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not url.isprintable() or " " in url:
        raise InputError(f"{where} is not a URL of the form http(s)://HOST[:PORT][/PATH].")
    return url


def without_suffixes(url: str, *suffixes: str) -> str:
    """People paste a whole endpoint where a base is asked for."""
    parts = urlsplit(url)
    path = parts.path.rstrip("/")
    for suffix in suffixes:
        path = path.removesuffix(suffix)
    return parts._replace(path=path, fragment="").geturl()


@lru_cache(maxsize=64)
def join(base: str, path: str, query: str = "") -> str:
    parts = urlsplit(base)
    both = "&".join(filter(None, (parts.query, query)))
    return parts._replace(path=parts.path + path, query=both).geturl()


def from_environment(variable: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not value.isprintable():
        raise InputError(f"{variable} holds a line break or a control character. Set it again.")
    return value
