"""Analytics, error reporting and site builders' badges, which change nothing that a visitor does."""

import re
from urllib.parse import urlsplit

_TRACKERS = (
    "google-analytics.com", "analytics.google.com", "googletagmanager.com", "doubleclick.net", "googlesyndication.com",
    "plausible.io", "usefathom.com", "umami.is", "simpleanalyticscdn.com", "goatcounter.com", "gc.zgo.at",
    "cloudflareinsights.com", "vercel-scripts.com", "vercel-insights.com", "hotjar.com", "clarity.ms", "mxpnl.com",
    "mixpanel.com", "segment.com", "segment.io", "amplitude.com", "posthog.com", "hm.baidu.com", "mc.yandex.ru",
    "sentry.io", "sentry-cdn.com", "cdn.gpteng.co", "replit.com/public/js", "replit-cdn.com", "bolt.new/badge.js",
)  # fmt: skip
_GLOBALS = re.compile(
    r"\b(gtag|ga|dataLayer|adsbygoogle|plausible|fathom|umami|sa_event|goatcounter|va|hj|clarity|mixpanel|analytics"
    r"|amplitude|posthog|_hmt|ym|Sentry)\b[\w.]* is not (defined|a function)"
    r"|reading '(track\w*|capture\w*|identify|init|count|page)'"
)


def is_tracker(url: str) -> bool:
    parts = urlsplit(url)
    for tracker in _TRACKERS:
        host, _, path = tracker.partition("/")
        if f".{parts.hostname}".endswith(f".{host}") and parts.path.startswith(f"/{path}"):
            return True
    return False


def is_tracker_error(error: str) -> bool:
    """Whether an error could come from using a tracker whose script was left out."""
    return bool(_GLOBALS.search(error))
