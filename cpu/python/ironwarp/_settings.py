"""Calls with which NumPy and CuPy programs set up their surroundings."""

from __future__ import annotations

from typing import Any

import numpy as np

from ._device import Device

__all__ = ["errstate", "get_default_memory_pool", "seterr"]


def _check_silent(actions: dict[str, Any]) -> None:
    for kind, action in actions.items():
        if action not in (None, "ignore"):
            raise ValueError(f'a device does not report floating-point errors, so `{kind}` can only be "ignore"')


def errstate(**actions: Any) -> np.errstate:
    """NumPy's context that silences floating-point errors on the host. A device never reports them."""
    _check_silent(actions)
    return np.errstate(**actions)


def seterr(**actions: Any) -> Any:
    """As `errstate`, from now on. It returns the settings that the host had."""
    _check_silent(actions)
    return np.seterr(**actions)


class _MemoryPool:
    """The memory of dropped arrays, which the default device keeps for new ones."""

    __slots__ = ()

    def free_all_blocks(self) -> None:
        """Gives it back to the system."""
        Device().release_cached_memory()


def get_default_memory_pool() -> _MemoryPool:
    """The default device's memory, as in CuPy, for `free_all_blocks`."""
    return _MemoryPool()
