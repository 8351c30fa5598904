"""Anyone can recompute an action's digest with a stock RFC 8785 library."""

from hashlib import sha256

import pytest
import rfc8785
from a2a.types import Part
from google.protobuf.json_format import ParseDict

from harness.sdk import asking

ACTIONS = {
    "text": [{"text": "Deploy version 2.4"}],
    "escapes": [{"text": 'caf\u00e9 \U0001f680 \u2028 \x00 \x1f \x7f \n "\\/'}],
    "tool call": [{"data": {"tool": "pay", "args": {"to": "acme", "amount": 1200}}}],
    "numbers": [{"data": {"n": [1.0, -0.0, 0.1, 1e-7, 333333333.33333329, 2**53 - 1]}}],
    # In UTF-16, which RFC 8785 sorts by, the emoji comes before U+FB33.
    "key order": [{"data": {"\ufb33": 1, "\U0001f600": 2, "b": None, "B": True, "": {}}}],
    "files": [
        {"raw": "+/8=", "filename": "a.png", "mediaType": "image/png"},
        {"url": "urn:example:a", "metadata": {"z": 1, "a": 2}},
    ],
}


def canonical(parts):
    return rfc8785.dumps({"sender": "default", "recipient": None, "parts": parts})


@pytest.fixture
def token(gateway):
    return gateway.token


@pytest.mark.parametrize("parts", ACTIONS.values(), ids=ACTIONS)
async def test_the_digest_is_the_same_on_every_binding(send, parts):
    request = asking("")
    request.message.ClearField("parts")
    request.message.parts.extend(ParseDict(part, Part()) for part in parts)

    assert (await send(request)).metadata["actionDigest"] == sha256(canonical(parts)).hexdigest()


def test_large_doubles_follow_the_rfc(gateway):
    parts = [{"data": [1e21, 1.5e300, 1e20, 5e-324]}]

    assert gateway.send(*parts)["metadata"]["actionDigest"] == sha256(canonical(parts)).hexdigest()


@pytest.mark.parametrize("number", [2**53 + 1, -(2**63), 10**30 + 1])
def test_integers_beyond_doubles_keep_their_digits(gateway, number):
    # The library refuses such integers, so the digits go in afterwards.
    expected = canonical([{"data": {"chat": "DIGITS"}}]).replace(b'"DIGITS"', b"%d" % number)

    task = gateway.send({"data": {"chat": number}})
    assert task["metadata"]["actionDigest"] == sha256(expected).hexdigest()
