import asyncio

import pytest

from cdmwatch.web import turns

PUSH, NOTE = "POST /api/v1/cdms", "POST /api/v1/events/1/notes"
FOR_EVER_S = 600


class Server:
    """Each request runs until it is let go."""

    def __init__(self):
        self.running, self.tasks, self.turns = {}, [], turns.Turns(self.app)

    async def app(self, scope, *_):
        self.running[f"{scope['method']} {scope['path']}"] = let_go = asyncio.Event()
        await let_go.wait()

    async def ask(self, *requests):
        for method, path in map(str.split, requests):
            self.tasks.append(asyncio.create_task(self.turns({"method": method, "path": path}, None, None)))
        return await self.settled()

    async def finish(self, request):
        self.running.pop(request).set()
        return await self.settled()

    async def settled(self):
        for _ in range(20):
            await asyncio.sleep(0)
        return list(self.running)


@pytest.fixture
def limit_s(monkeypatch, request):
    monkeypatch.setattr(turns, "LONGEST_TURN_S", request.param)
    monkeypatch.setattr(turns, "PUSH_GOES_FIRST_FOR_S", request.param)


@pytest.mark.parametrize("limit_s", [FOR_EVER_S], indirect=True)
def test_reads_take_turns_and_give_way_to_a_push_but_no_change_waits(limit_s):
    async def story(server):
        assert await server.ask("GET /a", "GET /b", "GET /c", NOTE, PUSH) == ["GET /a", "GET /b", NOTE, PUSH]
        assert await server.finish("GET /a") == ["GET /b", NOTE, PUSH]
        await server.ask("GET /d")
        assert await server.finish(PUSH) == ["GET /b", NOTE, "GET /c"]
        assert await server.finish("GET /b") == [NOTE, "GET /c", "GET /d"]

    asyncio.run(story(Server()))


@pytest.mark.parametrize("limit_s", [0.01], indirect=True)
def test_requests_that_hang_hold_up_no_other_for_long(limit_s):
    async def story(server):
        await server.ask(PUSH, "GET /a", "GET /b", "GET /c")
        async with asyncio.timeout(30):
            while "GET /c" not in server.running:
                await asyncio.sleep(0.01)
        assert len(server.running) == 4

    asyncio.run(story(Server()))
