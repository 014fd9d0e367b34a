"""The `bench web-bench` command."""


def web_bench() -> None:
    """Run Web-Bench."""
