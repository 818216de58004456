"""Fixtures that start real testnets. Set CREDENCE_TEST_PORT to keep their ports at or above that one."""

import itertools
import os
import signal
from contextlib import ExitStack, contextmanager

import pytest

from testnet import FACTS, Testnet

PORTS_A_TESTNET = 200

# A shell's background job ignores SIGINT, and so would the programs that tests stop with it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def running_testnet(tmp_path_factory):
    """`with running_testnet(*options, facts=...) as testnet`, where the options are those of `testnet up`."""
    taken = set()

    @contextmanager
    def running(*options, facts=FACTS):
        block = next(block for block in itertools.count() if block not in taken)
        if first := os.environ.get("CREDENCE_TEST_PORT"):
            options = (*options, "--base-port", int(first) + block * PORTS_A_TESTNET)
        testnet = Testnet(tmp_path_factory.mktemp("testnet"), options, facts)
        taken.add(block)
        try:
            yield testnet
        finally:
            testnet.run("testnet", "down")
            taken.remove(block)

    return running


@pytest.fixture(scope="module")
def testnet(running_testnet):
    """Four honest nodes that know `FACTS`, shared by one module's tests."""
    with running_testnet() as testnet:
        yield testnet


@pytest.fixture
def start_testnet(running_testnet):
    """`start_testnet(*options, facts=...)` gives a testnet that one test may break."""
    with ExitStack() as stack:
        yield lambda *options, **named: stack.enter_context(running_testnet(*options, **named))
