"""What raters need running: the apps' server, and a Label Studio unless the team has one."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from appjudge.base import SetupError
from appjudge.calibration.labelling.app_server import serve_apps
from appjudge.calibration.labelling.folder import RunOrPath
from appjudge.calibration.labelling.forms import APPS_PORT
from appjudge.calibration.labelling.local import PORT, Local, data_folder, local_server
from appjudge.calibration.labelling.studio import Studio


@dataclass(frozen=True)
class Served:
    apps_url: str
    studio: Studio | None = None
    local: Local | None = None
    """The owner's account and the invite link, if the Label Studio is ours."""
    wait: Callable[[], object] = threading.Event().wait
    """Blocks until interrupted. It raises SetupError if our Label Studio stops."""


@contextmanager
def serve(
    run: RunOrPath,
    *,
    port: int = PORT,
    apps_port: int = APPS_PORT,
    url: str | None = None,
    token: str | None = None,
    apps_only: bool = False,
) -> Iterator[Served]:
    """Serve on loopback until the block ends. With `url`, that Label Studio is checked, and none is started."""
    with serve_apps(run, apps_port) as apps_url:
        if apps_only:
            yield Served(apps_url)
        elif url or os.environ.get("LABEL_STUDIO_URL"):
            studio = Studio(url, token, apps_url)
            studio.check()
            yield Served(apps_url, studio)
        else:
            with local_server(port, apps_url) as (local, process):

                def wait() -> None:
                    process.wait()
                    raise SetupError(f"Label Studio stopped; see {data_folder() / 'server.log'}. No label is lost.")

                yield Served(apps_url, Studio(), local, wait)
