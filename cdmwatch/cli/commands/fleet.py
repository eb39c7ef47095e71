"""The command that shows the fleet's settings."""

from typing import Any

from cdmwatch.cli.options import AsJson, open_home
from cdmwatch.cli.output import print_json
from services import phrases


def fleet(as_json: AsJson = False) -> None:
    """Show the fleet's settings that are in force, and their history."""
    from cdmcore.fleet import Fleet
    from services.fleet import fleet_history

    history = fleet_history(open_home().engine)
    if as_json:
        print_json(history)
        return
    values = [_flat(Fleet(**stored).model_dump()) for stored in [*(revision.fleet for revision in history), {}]]
    lines = ["In force:", *(f"  {name} = {value}" for name, value in values[0].items())]
    for revision, new, old in zip(history, values, values[1:], strict=False):
        lines.append(f"Revision {revision.revision}, {phrases.time_text(revision.adopted_at)}, from {revision.source}:")
        changed = [name for name in new | old if new.get(name) != old.get(name)]
        lines += [f"  {name}: {old.get(name, 'unset')} to {new.get(name, 'unset')}" for name in changed]
    print(*map(phrases.one_line, lines), sep="\n")


def _flat(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in table.items():
        if isinstance(value, dict):
            flat |= _flat(value, f"{prefix}{name}.")
        elif value is not None:
            flat[prefix + name] = value
    return flat
