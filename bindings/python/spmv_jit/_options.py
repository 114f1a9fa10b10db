"""Keyword arguments as option words. The library's own table says which are valid."""

from collections.abc import Mapping

import numpy as np

_SWITCHES = {"reproducible": ("no", "yes"), "jit": ("off", "auto")}


def _spell(key: str, value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return _SWITCHES.get(key, ("off", "on"))[bool(value)]
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, tuple | list):
        return "x".join(map(str, value))
    return str(value)


def option_words(options: Mapping[str, object]) -> str:
    words = [f"{key}={_spell(key, value)}" for key, value in options.items() if value is not None]
    for word in words:
        if word.split() != [word]:
            raise ValueError(f"{word[:60]!r} is not an option: it may not hold spaces")
    return " ".join(words)
