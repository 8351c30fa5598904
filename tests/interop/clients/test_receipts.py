"""A stock JWT library verifies a receipt, and a stock RFC 8785 library its digest."""

import re
from hashlib import sha256
from pathlib import Path

import jwt
import pytest

from harness.gateway import bearer, serve

PARTS = [{"data": {"tool": "pay", "args": {"to": "café", "amount": 12.50}}}]
PROOF = Path(__file__).parents[3] / "docs" / "proof.md"


@pytest.fixture(scope="module")
def approved(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("receipts")) as gateway:
        task = gateway.send(*PARTS)
        gateway.approve(task["id"])
        reply = gateway.http.get(f"/receipts/{task['id']}", headers=bearer(gateway.token))
        yield gateway, task, reply.raise_for_status().json()["receipt"]


def verify_as_documented(url, receipt, parts):
    [program] = re.findall(r"```python\n(.*?)```", PROOF.read_text(), re.DOTALL)
    names = {"GATEWAY": url, "receipt": receipt, "parts": parts}
    exec(program, names)
    return names["claims"]


def test_the_documented_check_accepts_the_approved_action(approved):
    gateway, task, receipt = approved

    claims = verify_as_documented(gateway.url, receipt, PARTS)

    assert (claims["jti"], claims["sub"], claims["approvers"]) == (task["id"], "default", ["admin"])
    assert claims["exp"] - claims["iat"] == 24 * 3600


def test_it_refuses_another_action_and_a_changed_receipt(approved):
    gateway, _, receipt = approved
    header, _, signature = receipt.split(".")
    forged = f"{header}.{jwt.encode({'sub': 'x'}, None, 'none').split('.')[1]}.{signature}"

    with pytest.raises(ValueError, match="another action"):
        verify_as_documented(gateway.url, receipt, [{"text": "pay more"}])
    with pytest.raises(jwt.InvalidSignatureError):
        verify_as_documented(gateway.url, forged, PARTS)


def test_the_published_vectors_are_the_gateways_digests(approved):
    gateway, _, _ = approved
    vectors = re.findall(r"^\| `(\[.*\])` \| `(.*)` \| `(\w{64})` \|$", PROOF.read_text(), re.M)
    assert len(vectors) >= 3

    for parts, canonical, digest in vectors:
        body = f'{{"message":{{"messageId":"v","role":"ROLE_USER","parts":{parts}}}}}'
        reply = gateway.http.post(
            "/a2a/rest/message:send", content=body, headers=bearer(gateway.token)
        )
        assert reply.json()["task"]["metadata"]["actionDigest"] == digest
        assert sha256(canonical.encode()).hexdigest() == digest
