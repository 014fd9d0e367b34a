"""The `bench webapp1k` command."""


def webapp1k() -> None:
    """Run WebApp1K."""
