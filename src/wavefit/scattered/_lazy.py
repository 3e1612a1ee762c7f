"""Attributes that are computed on first use."""

from functools import cached_property
from typing import Any, TypeVar

Value = TypeVar("Value")


class lazy(cached_property[Value]):
    """`cached_property` without Python 3.11's lock, which all instances share, so that threads queue."""

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else vars(instance).setdefault(self.attrname, self.func(instance))
