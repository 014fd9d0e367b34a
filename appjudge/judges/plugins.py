"""A user's agents, checks and scorer, as a run's settings hold them."""

import re
from collections.abc import Iterator
from typing import Any, Literal

from pydantic import PrivateAttr

from appjudge.agents.protocols import Check, EvidenceAgent
from appjudge.base import Frozen, InputError, argument
from appjudge.judges.options import PluginOptions
from appjudge.judges.scorecard import Scorer
from appjudge.judges.scorers import BUILT_IN
from appjudge.plugins import load, plugin_fingerprint
from appjudge.tasks.task import DIMENSIONS

Kind = Literal["agent", "check", "scorer"]

_NAME = re.compile(r"(?![fst]\d+$)[a-z][a-z\d_]*")
"""Judges cite evidence by these names, and `f1`, `s1` and `t1` are taken."""


class Plugin(Frozen):
    """A run folder keeps a plugin's name and a hash of its code, and never the code."""

    kind: Kind
    name: str
    fingerprint: str
    _object: Any = PrivateAttr(default=None)

    @property
    def is_loaded(self) -> bool:
        return self._object is not None

    @property
    def object(self) -> Any:
        if self._object is None:
            option = argument("scorer" if self.kind == "scorer" else f"{self.kind}s")
            raise InputError(f"The run used your own {self.kind} {self.name!r}. Pass the same one with {option}.")
        return self._object


def plugins_in(options: PluginOptions) -> Iterator[Plugin]:
    scorer = options.get("scorer")
    is_custom = scorer is not None and not (isinstance(scorer, str) and scorer in BUILT_IN)
    given: list[tuple[Kind, type, Any]] = [
        ("agent", EvidenceAgent, options.get("agents", ())),
        ("check", Check, options.get("checks", ())),
        ("scorer", Scorer, [scorer] if is_custom else ()),
    ]
    for kind, protocol, objects in given:
        for each in objects if isinstance(objects, list | tuple) else [objects]:
            each = load(each, protocol)
            if not (isinstance(each.name, str) and _NAME.fullmatch(each.name)):
                raise InputError(f"{each.name!r} cannot name a {kind}. Use a word in lower case, such as `my_{kind}`.")
            if kind == "check" and each.dimension not in DIMENSIONS:
                raise InputError(f"The check {each.name} needs a dimension among {', '.join(DIMENSIONS)}.")
            if kind == "scorer" and each.name in BUILT_IN:
                raise InputError(f"A built-in scorer is called {each.name!r} already. Give yours another name.")
            plugin = Plugin(kind=kind, name=each.name, fingerprint=plugin_fingerprint(each))
            plugin._object = each
            yield plugin
