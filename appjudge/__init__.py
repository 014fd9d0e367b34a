"""Judge the web apps that language models generate, in a real browser, with evidence.

    run = appjudge.judge("tasks.yaml", "apps", out="run")
    for record in run.records:
        print(record, record.outcome, record.reason)

The public names are listed in `__init__.pyi`. They are imported on first use, so that the command starts quickly.
"""

from importlib.metadata import version

import lazy_loader

__version__ = version("appjudge")
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
