"""A Python function as a validator."""

import asyncio
import contextlib
import itertools

import pytest
from liar import lying_node

import credence
from testnet import TRUE

NAMES = (f"python{number}" for number in itertools.count())


@pytest.fixture
def name(testnet):
    """A fifth validator, whose domain has its name. A critical round seats all five."""
    name = next(NAMES)
    testnet.run("actor", "add", name, "--role", "validator", "--domain", name)
    return name


@contextlib.asynccontextmanager
async def serving(testnet, name, judge, **options):
    async with credence.AsyncClient(dir=testnet.dir, actor=name, **options) as client:
        task = asyncio.create_task(client.validator(judge).serve())
        yield
        task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await task


async def judged(testnet, name, **details):
    async with credence.AsyncClient(dir=testnet.dir) as agent:
        belief = await agent.validate(TRUE, domain=name, stakes="critical", **details)
    return belief.verdict


def ballot_of(name, ballots):
    [ballot] = [ballot for ballot in ballots if ballot.validator == name]
    return ballot


def test_it_seals_opens_and_reconsiders(testnet, name):
    tasks = []

    async def judge(question):
        tasks.append(question.task)
        return credence.Answer("confirm", "é" * 9000, 0.1234567, evidence=["x" * 9000, "a.md:1"])

    async def scenario():
        async with serving(testnet, name, judge):
            return await judged(testnet, name)

    ballot = ballot_of(name, asyncio.run(scenario()).first_ballots)
    assert (ballot.vote, ballot.confidence, ballot.evidence) == ("confirm", 0.123457, ("a.md:1",))
    assert tasks[0] == "seal" and set(tasks[1:]) <= {"reconsider"}


@pytest.mark.parametrize("judge", [lambda _: 1 / 0, lambda _: "yes", lambda _: credence.Answer("maybe")])
def test_a_broken_function_abstains(testnet, name, judge):
    async def scenario():
        async with serving(testnet, name, judge):
            return await judged(testnet, name, mode="quorum")

    ballot = ballot_of(name, asyncio.run(scenario()).ballots)
    assert (ballot.vote, ballot.reasoning) == ("unable", "broken: the judge failed")


def test_a_slow_function_loses_no_answer(testnet, name):
    """The last belief waits in line for longer than a deadline."""

    async def judge(_):
        await asyncio.sleep(0.5)
        return True

    async def scenario():
        async with (
            credence.AsyncClient(dir=testnet.dir, actor=name) as client,
            credence.AsyncClient(dir=testnet.dir) as agent,
        ):
            task = asyncio.create_task(client.validator(judge).serve(at_once=1))
            beliefs = [
                credence.Submission(TRUE, context={"copy": number}, domain=name, stakes="critical", mode="quorum")
                for number in range(12)
            ]
            try:
                return await agent.validate_many(beliefs)
            finally:
                task.cancel()

    testnet.run("policy", "set", "deadline_seconds=4")
    try:
        beliefs = asyncio.run(scenario())
    finally:
        testnet.run("policy", "set", "deadline_seconds=30")
    assert {ballot_of(name, belief.verdict.ballots).vote for belief in beliefs} == {"confirm"}


def test_an_agent_learns_what_can_be_checked(testnet):
    with credence.Client(dir=testnet.dir) as agent:
        listed = agent.judges(scope="a&b")
    assert listed.scope == "a&b" and "validator0" in [validator.name for validator in listed.validators]
    assert [(judge.judge, judge.working) for judge in listed.judges] == [("facts", True)]


def test_a_sealed_ballot_survives_a_restart(testnet, name):
    """The first process is never shown that it should open its ballot."""

    async def scenario():
        loop, is_sealed = asyncio.get_running_loop(), asyncio.Event()

        def hide_openings(answer, path):
            if any(it["task"] == "open" for it in answer.get("assignments", [])):
                answer["assignments"] = []
                loop.call_soon_threadsafe(is_sealed.set)

        verdict = asyncio.create_task(judged(testnet, name, mode="quorum"))
        with lying_node(testnet.apis[0], hide_openings) as node:
            async with serving(testnet, name, lambda _: credence.Answer("confirm", "first thoughts"), nodes=[node]):
                await is_sealed.wait()
        async with serving(testnet, name, lambda _: False):
            return await verdict

    assert ballot_of(name, asyncio.run(scenario()).ballots).reasoning == "first thoughts"
    assert {file.stat().st_mode & 0o777 for file in testnet.dir.glob("actors/*.sqlite")} == {0o600}


def test_one_node_cannot_put_words_in_an_assignment(testnet, name):
    seen = []

    def plant(answer, path):
        for assignment in answer.get("assignments", []):
            assignment["evidence"] = ["planted"]

    async def scenario():
        with lying_node(testnet.apis[0], plant) as liar:
            async with serving(
                testnet, name, lambda it: seen.append(it.evidence) or True, nodes=[liar, *testnet.apis[1:]]
            ):
                return await judged(testnet, name, mode="quorum")

    assert ballot_of(name, asyncio.run(scenario()).ballots).vote == "confirm"
    assert seen == [()]


def test_a_token_or_an_agent_cannot_serve(testnet):
    with pytest.raises(credence.SetupError, match="own key"):
        credence.Client(dir=testnet.dir).validator(bool)
    with pytest.raises(credence.Refused, match="validator role"):
        credence.Client(dir=testnet.dir, actor="oracle").validator(bool).run()
