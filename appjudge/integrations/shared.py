"""One `Judge` in each process, for the programs that call a function of ours and have no place to keep a judge."""

import atexit
import os
import threading
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from appjudge.cache_folder import cache_folder
from appjudge.judges.judge import Judge
from appjudge.models.cache import ReplyCache

_judges: defaultdict[int, list[tuple[Mapping[str, Any], Judge]]] = defaultdict(list)
"""By process id. A forked process must neither use nor close the judges that it inherits."""
_making = threading.Lock()


def shared_judge(options: Mapping[str, Any]) -> Judge:
    """This process's judge for these options. It lasts until `close_judges`, or until the process exits."""
    with _making:
        if judge := next((judge for given, judge in _judges[os.getpid()] if given == options), None):
            return judge
        judge = Judge(**options)
        if judge.settings.models and judge.cache is None:  # Several processes must agree on the checkpoints.
            judge.draft_cache = ReplyCache(cache_folder() / "drafts", tuple(judge.settings.specs))
        _judges[os.getpid()].append((options, judge))
        return judge


@atexit.register
def close_judges() -> None:
    for _, judge in _judges.pop(os.getpid(), ()):
        judge.close()
