"""Settings of the retrain job."""

from pydantic import Field

from nexturl.settings.base import Settings


class RetrainSettings(Settings):
    """The retrain job"""

    retrain_window: float = Field(
        7 * 86400, gt=0, description="How many seconds of the newest log records to read from Kafka."
    )
    retrain_views: int = Field(
        2_000_000,
        ge=1000,
        description="About the most page views to read from Kafka. Users are sampled to fit.",
    )
    keep_models: int = Field(
        5, ge=2, description="How many models to keep for rolling back, the current one too."
    )
