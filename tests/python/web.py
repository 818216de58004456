"""HTTP requests that any number of threads may make at once."""

import ssl
from typing import Any

import httpx

# Making this is most of the time that it takes to make a client.
TRUST = ssl.create_default_context()


def request(method: str, url: str, **options: Any) -> httpx.Response:
    """Each request has a client of its own, since httpx's pool may close a connection that it just gave to a thread."""
    return httpx.request(method, url, timeout=120, verify=TRUST, trust_env=False, **options)
