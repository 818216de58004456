"""The cases that every client must decide alike."""

import asyncio
import json
from contextlib import AsyncExitStack
from pathlib import Path

from aiohttp import web
from aiohttp.test_utils import RawTestServer

import credence
from credence._hive import Hive
from credence._settings import resolve

FILE = json.loads((Path(__file__).parents[2] / "conformance.json").read_text())
# Longer than differing nodes get to settle, after which a client that counted wrongly would have answered.
WAITS_SECONDS = 3


def node(script):
    async def answer(request):
        if script == "down":
            request.transport.close()
        elif script == "silent":
            await asyncio.Event().wait()
        elif script in FILE["statuses"]:
            return web.json_response({"code": script, "detail": script}, status=FILE["statuses"][script])
        return web.Response(text=script)

    return RawTestServer(answer)


def network(size):
    members = [{"name": f"node{n}", "owner": f"node{n}", "key": f"{n:064x}", "address": "node:1"} for n in range(size)]
    genesis = {"membership": {"epoch": 0, "rules": 1, "members": members}}
    return credence.Network(json.dumps({"format": 1, "genesis": genesis, "changes": []}).encode())


async def outcome(case):
    async with AsyncExitStack() as stack:
        ports = [(await stack.enter_async_context(node(script))).port for script in case["nodes"]]
        listed = case.get("listed") or [f"http://127.0.0.1:{{{n}}}" for n in range(len(ports))]
        nodes = [address.format(*ports) for address in listed]
        hive = Hive(resolve({"nodes": nodes, "network": network(case["pinned"]), "token": "credence_test"}))
        stack.push_async_callback(hive.connections.close)
        call = hive.agreed("/", bool) if case["call"] == "agreed" else hive.read("/", bool, lambda it: it)
        try:
            async with asyncio.timeout(WAITS_SECONDS if case["expect"] == "waits" else None) as waiting:
                return json.dumps(await call)
        except credence.Refused as refusal:
            return refusal.code
        except credence.Unreachable:
            return "unreachable"
        except TimeoutError:
            return "waits" if waiting.expired() else "timed out"


def test_the_client_decides_each_case_as_listed():
    async def outcomes():
        return await asyncio.gather(*map(outcome, FILE["cases"]))

    found = dict(zip((case["name"] for case in FILE["cases"]), asyncio.run(outcomes()), strict=True))
    assert found == {case["name"]: case["expect"] for case in FILE["cases"]}
