"""Recognises frameworks by the packages that a file imports or a project depends on."""

import re
from collections.abc import Iterable

# One that is built on another comes before it.
_PACKAGES = """
    django fastapi litestar starlette flask aiohttp tornado celery sqlalchemy streamlit textual
    typer click torch tensorflow pytest
    next nuxt @sveltejs/kit=sveltekit @angular/core=angular @nestjs/core=nestjs
    @nestjs/common=nestjs react-native react vue svelte electron express fastify koa
    @playwright/test=playwright vitest jest @jest/globals=jest mocha
    actix-web axum rocket bevy tauri tokio
    github.com/gin-gonic/gin=gin github.com/labstack/echo=echo github.com/gofiber/fiber=fiber
    github.com/spf13/cobra=cobra
    org.springframework=spring junit org.junit=junit rails sinatra laravel/framework=laravel
"""
_FRAMEWORKS = {
    package: name or package
    for package, _, name in (entry.partition("=") for entry in _PACKAGES.split())
}


def frameworks_among(packages: Iterable[str]) -> list[str]:
    """`django.db` and `next/link` count for their first parts."""
    heads = {
        package[: end.start()] for package in packages for end in re.finditer(r"[./:]|$", package)
    }
    return list(dict.fromkeys(name for package, name in _FRAMEWORKS.items() if package in heads))
