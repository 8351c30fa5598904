"""Strict readers of A2A messages. The SDKs' own readers forgive what they do not know."""

from typing import Any

from google.api import field_behavior_pb2
from google.protobuf.descriptor import Descriptor
from google.protobuf.json_format import ParseDict
from google.protobuf.message import Message
from pydantic import BaseModel


def from_json[M: Message](raw: Any, kind: type[M]) -> M:
    """Refuses unknown fields, wrong types, snake_case names and missing required fields."""
    message = ParseDict(raw, kind())
    _check_names(raw, message.DESCRIPTOR)
    return message


def _check_names(raw: Any, descriptor: Descriptor | Any) -> None:
    if descriptor.file.package == "google.protobuf":
        return
    fields = {field.json_name: field for field in descriptor.fields}
    for name, field in fields.items():
        behaviours = field.GetOptions().Extensions[field_behavior_pb2.field_behavior]
        if field_behavior_pb2.REQUIRED in behaviours and name not in raw:
            raise ValueError(f"{descriptor.name}.{name} is required")
    for name, value in raw.items():
        if name not in fields:
            raise ValueError(f"{descriptor.name}.{name} is not in camelCase")
        inner = fields[name].message_type
        if inner is None:
            continue
        if inner.GetOptions().map_entry:
            inner, values = inner.fields_by_name["value"].message_type, value.values()
        else:
            values = value if fields[name].is_repeated else [value]
        for item in values if inner else ():
            _check_names(item, inner)


def has_unknown_fields(message: Message) -> bool:
    known = type(message).FromString(message.SerializeToString())
    known.DiscardUnknownFields()
    return known.ByteSize() != message.ByteSize()


def from_v03_json[M: BaseModel](raw: Any, kind: type[M]) -> M:
    """0.3 is defined by a JSON schema. What its model would drop or rename is refused."""
    model = kind.model_validate(raw)
    if model.model_dump(mode="json", by_alias=True, exclude_unset=True) != raw:
        raise ValueError(f"not exactly a {kind.__name__}: {raw}")
    return model
