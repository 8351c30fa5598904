"""The official Python client: the agent card and its signature."""

import pytest
from a2a.client import create_client
from a2a.client.card_resolver import parse_agent_card
from a2a.types import GetExtendedAgentCardRequest
from a2a.utils.signing import InvalidSignaturesError, create_signature_verifier
from jwt import PyJWKSet

from harness.sdk import V1_BINDINGS


@pytest.fixture
def verify(gateway):
    keys = PyJWKSet.from_dict(gateway.http.get("/.well-known/jwks.json").json())
    return create_signature_verifier(lambda kid, _: keys[kid], ["EdDSA"])


async def test_the_signature_holds_until_one_letter_changes(gateway, verify):
    served = gateway.http.get("/.well-known/agent-card.json")
    # Sorted-key JSON passes for RFC 8785 as long as the text is ASCII.
    assert not served.text.isascii()
    await (await create_client(gateway.url, signature_verifier=verify)).close()

    card = parse_agent_card(served.json())
    verify(card)
    card.name = f"B{card.name[1:]}"
    with pytest.raises(InvalidSignaturesError):
        verify(card)


async def test_the_extended_card_tells_the_limits(client):
    card = await client.get_extended_agent_card(GetExtendedAgentCardRequest())

    assert card.capabilities.extensions[0].params["maxOpenHolds"] == 1000


# The SDK rewrites a 0.3 card as 1.0 before it checks, so no 0.3 signature can hold there.
@pytest.mark.parametrize("binding", V1_BINDINGS)
async def test_the_extended_card_is_signed(client, verify):
    card = await client.get_extended_agent_card(GetExtendedAgentCardRequest())

    verify(card)
    card.capabilities.extensions[0].params["maxOpenHolds"] = 1001
    with pytest.raises(InvalidSignaturesError):
        verify(card)
