"""A token and plain HTTP are enough."""

import httpx

from testnet import FALSE, TRUE


def test_every_node_takes_the_token(testnet):
    for api in testnet.apis:
        with httpx.Client(base_url=api, headers={"Authorization": f"Bearer {testnet.token}"}, timeout=60) as http:
            statuses = [http.post("/v1/beliefs", json={"content": text}).json()["status"] for text in (TRUE, FALSE)]
        assert statuses == ["confirmed", "contradicted"]
