"""Raw replies of every operation hold nothing that the protocol does not define."""

import json
from itertools import chain

import grpc
import pytest
from a2a.compat.v0_3 import types as v03
from a2a.types import AgentCard, Task, a2a_pb2, a2a_pb2_grpc
from google.protobuf.json_format import ParseDict, ParseError
from google.protobuf.message_factory import GetMessageClass

from harness.gateway import bearer
from harness.proto import from_json, from_v03_json, has_unknown_fields
from harness.sdk import state

METHODS = a2a_pb2.DESCRIPTOR.services_by_name["A2AService"].methods_by_name
CONFIGS = "/tasks/{taskId}/pushNotificationConfigs"
ROUTES = {
    "SendMessage": ("POST", "/message:send"),
    "SendStreamingMessage": ("POST", "/message:stream"),
    "GetTask": ("GET", "/tasks/{id}"),
    "ListTasks": ("GET", "/tasks"),
    "CancelTask": ("POST", "/tasks/{id}:cancel"),
    "SubscribeToTask": ("GET", "/tasks/{id}:subscribe"),
    "CreateTaskPushNotificationConfig": ("POST", CONFIGS),
    "GetTaskPushNotificationConfig": ("GET", CONFIGS + "/{id}"),
    "ListTaskPushNotificationConfigs": ("GET", CONFIGS),
    "DeleteTaskPushNotificationConfig": ("DELETE", CONFIGS + "/{id}"),
    "GetExtendedAgentCard": ("GET", "/extendedAgentCard"),
}
EVERY_KIND_OF_PART = [
    {"text": "deploy", "metadata": {"k": 1}},
    {"data": {"a": [1, None]}, "mediaType": "application/json"},
    {"raw": "+/8=", "filename": "a.bin"},
    {"url": "urn:example:a"},
]


def bodies(gateway, token, verb, path, **request):
    """The JSON of a reply, or of each event of a stream as it comes."""
    with gateway.http.stream(verb, path, headers=bearer(token), **request) as reply:
        reply.raise_for_status()
        if reply.headers["content-type"].startswith("text/event-stream"):
            data = (line for line in reply.iter_lines() if line.startswith("data:"))
            yield from (json.loads(line.removeprefix("data:")) for line in data)
        else:
            yield json.loads(reply.read())


def envelopes(gateway, token, method, params):
    request = {"jsonrpc": "2.0", "id": "r7", "method": method, "params": params}
    for body in bodies(gateway, token, "POST", "/a2a", json=request):
        assert body == {"jsonrpc": "2.0", "id": "r7", "result": body.get("result")}
        yield body


def over_jsonrpc(gateway, token, method, params):
    for body in envelopes(gateway, token, method.name, params):
        yield from_json(body["result"], GetMessageClass(method.output_type))


def over_rest(gateway, token, method, params):
    verb, route = ROUTES[method.name]
    rest = {name: value for name, value in params.items() if f"{{{name}}}" not in route}
    request = {"json" if verb == "POST" else "params": rest}
    for body in bodies(gateway, token, verb, "/a2a/rest" + route.format(**params), **request):
        yield from_json(body, GetMessageClass(method.output_type))


def over_grpc(gateway, token, method, params):
    with grpc.insecure_channel(gateway.url.removeprefix("http://")) as channel:
        reply = getattr(a2a_pb2_grpc.A2AServiceStub(channel), method.name)(
            ParseDict(params, GetMessageClass(method.input_type)()),
            metadata=[("authorization", f"Bearer {token}")],
        )
        for message in reply if method.server_streaming else [reply]:
            assert not has_unknown_fields(message)
            yield message


@pytest.mark.parametrize("carry", [over_jsonrpc, over_rest, over_grpc])
def test_every_operation_parses_strictly(gateway, token, webhooks, carry):
    called = set()

    def call(name, **params):
        called.add(name)
        replies = carry(gateway, token, METHODS[name], params)
        return replies if METHODS[name].server_streaming else list(replies).pop()

    def message(message_id, parts):
        return {"messageId": message_id, "role": "ROLE_USER", "parts": parts, "metadata": {"k": 1}}

    held = call("SendMessage", message=message("1", EVERY_KIND_OF_PART)).task
    assert len(held.history[0].parts) == len(EVERY_KIND_OF_PART)
    assert call("GetTask", id=held.id) == held
    assert call("ListTasks", includeArtifacts=True).tasks == [held]
    assert call("ListTasks", contextId="none").tasks == []

    config = call(
        "CreateTaskPushNotificationConfig",
        taskId=held.id,
        url=webhooks.new(),
        token="t",
        authentication={"scheme": "Bearer", "credentials": "abc"},
    )
    assert call("GetTaskPushNotificationConfig", taskId=held.id, id=config.id) == config
    assert call("ListTaskPushNotificationConfigs", taskId=held.id).configs == [config]
    assert call("DeleteTaskPushNotificationConfig", taskId=held.id, id=config.id).ByteSize() == 0

    updates = call("SubscribeToTask", id=held.id)
    assert next(updates).task == held
    assert state(call("CancelTask", id=held.id)) == "CANCELED"
    assert [state(item) for item in updates] == ["CANCELED"]

    for text, expected in [("allow it", "COMPLETED"), ("forbid it", "REJECTED")]:
        *_, last = call("SendStreamingMessage", message=message("2", [{"text": text}]))
        assert state(last) == expected
    assert call("GetExtendedAgentCard").signatures
    assert called == set(METHODS)


def test_every_operation_of_0_3_parses_strictly(gateway, token, webhooks):
    def stream(method, kind, **params):
        for body in envelopes(gateway, token, method, params):
            yield from_v03_json(body, getattr(v03, f"{kind}SuccessResponse")).result

    def call(method, kind, **params):
        [result] = stream(method, kind, **params)
        return result

    def push(verb, **params):
        kind = f"{verb.title()}TaskPushNotificationConfig"
        return call(f"tasks/pushNotificationConfig/{verb}", kind, **params)

    parts = [
        {"kind": "text", "text": "deploy"},
        {"kind": "data", "data": {"a": 1}},
        {"kind": "file", "file": {"bytes": "+/8=", "name": "a.bin", "mimeType": "image/png"}},
        {"kind": "file", "file": {"uri": "urn:example:a"}},
    ]
    message = {"kind": "message", "messageId": "1", "role": "user", "parts": parts}
    held = call("message/send", "SendMessage", message=message)
    assert held.status.state == v03.TaskState.auth_required
    assert call("tasks/get", "GetTask", id=held.id) == held

    given = {"id": "c", "url": webhooks.new(), "authentication": {"schemes": ["Bearer"]}}
    config = push("set", taskId=held.id, pushNotificationConfig=given)
    assert push("get", id=held.id, pushNotificationConfigId="c") == config
    assert push("list", id=held.id) == [config]
    assert push("delete", id=held.id, pushNotificationConfigId="c") is None

    # The same message again is the same task.
    sent = stream("message/stream", "SendStreamingMessage", message=message)
    subscribed = stream("tasks/resubscribe", "SendStreamingMessage", id=held.id)
    assert next(sent) == next(subscribed) == held
    assert call("tasks/cancel", "CancelTask", id=held.id).status.state == v03.TaskState.canceled
    ends = [(update.status.state, update.final) for update in chain(sent, subscribed)]
    assert ends == [(v03.TaskState.canceled, True)] * 2
    assert call("agent/getAuthenticatedExtendedCard", "GetAuthenticatedExtendedCard").signatures


def test_both_cards_parse_strictly(gateway):
    card = from_json(gateway.http.get("/.well-known/agent-card.json").json(), AgentCard)
    older = from_v03_json(gateway.http.get("/.well-known/agent.json").json(), v03.AgentCard)

    assert card.supported_interfaces[0].url == older.url == f"{gateway.url}/a2a"


def test_the_readers_are_strict():
    good = {"id": "a", "status": {"state": "TASK_STATE_COMPLETED"}}
    assert from_json(good, Task).id == "a"
    for wrong in [{"kind": "task"}, {"context_id": "c"}, {"status": {}}]:
        with pytest.raises((ParseError, ValueError)):
            from_json(good | wrong, Task)
    with pytest.raises(ValueError, match="not exactly"):
        from_v03_json({"state": "completed", "extra": 1}, v03.TaskStatus)
    field_15 = b"\x78\x01"
    assert has_unknown_fields(Task.FromString(field_15))
