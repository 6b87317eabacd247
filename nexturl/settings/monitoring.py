"""Settings of the metrics and health endpoints."""

from pydantic import Field

from nexturl.settings.base import Settings


class MonitoringSettings(Settings):
    """Monitoring"""

    metrics_host: str = Field(
        "127.0.0.1", description="The address that serves /metrics, /livez and /readyz."
    )
    metrics_port: int | None = Field(
        None,
        ge=0,
        le=65535,
        description="Its port; 0 takes a free one. By default 9471 (worker), 9472 (refresh) or 9473 (warm).",
    )
