"""Declares DDS types under the names that ROS 2 gives them."""

from typing import Any

from cyclonedds.idl import make_idl_struct
from cyclonedds.idl import types as idl_types

types: Any = idl_types  # its arrays are subscripted with values, which mypy refuses


def declare(package: str, name: str, **fields: Any) -> Any:
    return make_idl_struct(name, f"{package}.msg.dds_.{name}", fields)
