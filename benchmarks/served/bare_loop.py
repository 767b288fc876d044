"""The least that a client can do: python bare_loop.py URL CONCURRENCY JUDGE_URL ROWS.jsonl...

A row with `then` has a second turn. Unless JUDGE_URL is `-`, each reply goes there as it arrives.
"""

import asyncio
import json
import sys
from pathlib import Path

import aiohttp


async def main(url: str, concurrency: str, judge: str, *files: str) -> None:
    rows = [json.loads(line) for file in files for line in Path(file).read_text().splitlines()]
    waiting, right, verdicts = iter(rows), [], []
    places = asyncio.Semaphore(int(concurrency))

    async def ask(session: aiohttp.ClientSession, url: str, *turns: str) -> str:
        roles = ("user", "assistant")
        messages = [{"role": roles[at % 2], "content": turn} for at, turn in enumerate(turns)]
        body = {"model": "m", "messages": messages, "max_tokens": 8, "temperature": 0}
        async with session.post(f"{url}/chat/completions", json=body) as response:
            return (await response.json())["choices"][0]["message"]["content"]

    async def rate(session: aiohttp.ClientSession, *exchange: str) -> None:
        async with places:
            await ask(session, judge, "\n".join(exchange))

    async def work(session: aiohttp.ClientSession) -> None:
        for row in waiting:
            reply = await ask(session, url, row["question"])
            right.append(reply == row["answer"])
            if "then" in row:
                await ask(session, url, row["question"], reply, row["then"])
            if judge != "-":
                verdicts.append(asyncio.create_task(rate(session, row["question"], reply)))

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        await asyncio.gather(*(work(session) for _ in range(int(concurrency))))
        await asyncio.gather(*verdicts)
    print(sum(right) / len(right))


asyncio.run(main(*sys.argv[1:]))
