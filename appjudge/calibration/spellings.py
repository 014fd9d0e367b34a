"""Matching one table's keys to another's, when either has had its ids retyped."""

from collections.abc import Collection, Mapping

from appjudge.calibration.tables import Key
from appjudge.tasks.ids import match_ids


def respell(given: Mapping[Key, str], known: Collection[Key], *, from_sheet: bool) -> dict[Key, Key]:
    """Map each given key to the known keys' spelling of it.

    `given` holds each key's place, for messages. A name that matches none is left unchanged.
    """
    spelt = {key: key for key in given}
    for field in ("system", "task", "sample", "item"):
        # An item's id is unique only within its task.
        choices: dict[str, list[str]] = {}
        for key in known:
            choices.setdefault(key.task if field == "item" else "", []).append(getattr(key, field))
        groups: dict[str, list[Key]] = {}
        for key in given:
            groups.setdefault(spelt[key].task if field == "item" else "", []).append(key)
        for scope, keys in groups.items():
            places = {getattr(key, field): given[key] for key in keys}
            matches = match_ids(places, choices.get(scope, ()), from_sheet=from_sheet)
            for key in keys:
                name = getattr(key, field)
                spelt[key] = spelt[key]._replace(**{field: matches.get(name, name)})
    return spelt
