"""`bethink tui`."""

from contextlib import closing

from bethink import Client, ConfigError
from bethink.errors import suggest
from bethink.home import Home
from bethink.loading import Plugins
from bethink_adapters.tui.app import ConnectionLost, Dashboard
from bethink_adapters.tui.connections import ConnectionPool
from bethink_adapters.tui.plugin import TuiSettings


def run_dashboard(home: Home, project: str | None) -> int:
    """Returns the exit code."""
    with closing(ConnectionPool(home)) as connections:
        dashboard = make_dashboard(Plugins(home), Client(connections), project)
        connections.on_loss = lambda: dashboard.post_message(ConnectionLost())
        dashboard.run()

    return dashboard.return_code or 0


def make_dashboard(plugins: Plugins, client: Client, project: str | None = None) -> Dashboard:
    file, settings = plugins.home.config_file, plugins.settings.get("tui")
    if not isinstance(settings, TuiSettings):
        raise ConfigError(f"{file}: disable names tui, so there is no dashboard")

    dashboard = Dashboard(client, plugins.hooks.collect("bethink_views"), project)
    if settings.theme not in (themes := dashboard.available_themes):
        raise ConfigError(
            f"{file}: plugins.tui.theme: there is no theme {settings.theme}"
            + suggest(settings.theme, themes)
        )

    dashboard.theme = settings.theme
    return dashboard
