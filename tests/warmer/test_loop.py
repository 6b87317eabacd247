import itertools
import time

from tests.warmer.loop import closed_loop
from tests.warmer.servers import BROWSER, Page, running_cache

LIFETIME_S = 1


def test_the_loop_falls_silent_when_visitors_stop(kafka, origin, tmp_path):
    """The warmer is as eager as settings can make it, and its own requests come back in the log."""
    origin.default = Page(headers={"Cache-Control": f"max-age={LIFETIME_S}"})
    eager = {"budget": 10, "min_visitors": 1, "lifetime": LIFETIME_S}
    with (
        running_cache("nginx", origin) as cache,
        closed_loop(kafka, tmp_path, cache, {}, eager) as (worker, warmer),
    ):

        def requests():
            return cache.access_log.read_text().splitlines()

        def is_idle():
            return (
                warmer.metric("nexturl_warmer_predictions_total") == views
                and warmer.metric("nexturl_warmer_fetches_total") == len(requests()) - views
                and worker.metric("nexturl_lines_total") == len(requests())
            )

        def visit():
            nonlocal views
            views += 1
            cache.browse(next(pages))
            time.sleep(0.1)  # a visitor's pace
            return warmer.metric("nexturl_warmer_outcomes_total", outcome="used") >= 5

        views, pages = 0, itertools.cycle(f"/page-{number}" for number in range(12))
        warmer.wait_until(visit, "fetches that a visitor uses")
        warmer.wait_until(is_idle, "the last lines")
        before = requests()
        time.sleep(4 * LIFETIME_S)  # every copy expires, and silence has no event to wait for

        assert requests() == before
        assert sum(BROWSER["User-Agent"] in line for line in before) == views < len(before)
        assert worker.metric("nexturl_lines_total", outcome="page_view") == views
        assert worker.metric("nexturl_predictions_total") == views
