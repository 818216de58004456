"""The same client with `await`."""

import asyncio

import credence


async def main() -> None:
    async with credence.AsyncClient() as client:
        await client.validate("The billing queue is Kafka")
        for belief in await client.recall("billing queue"):
            print(belief.status, belief.content)
            await client.report_use(belief.id)


asyncio.run(main())
