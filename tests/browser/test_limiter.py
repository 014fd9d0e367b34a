import asyncio

from appjudge.browser.limiter import PageLimiter


class App:
    pass


async def test_heavy_pages_take_turns_while_light_ones_go_on():
    limiter, release, working = PageLimiter(2), asyncio.Event(), []
    apps = {name: App() for name in ("heavy", "also heavy", "suspect", "light", "also light")}
    for name in ("heavy", "also heavy"):
        limiter.note(apps[name], 25)
    limiter.note(apps["light"], 8)  # It was held up once.

    async def work(name):
        async with limiter.enter(apps[name], alone=name == "suspect"):
            working.append(name)
            if name == "heavy":
                await release.wait()

    tasks = [asyncio.create_task(work(name)) for name in apps]
    await asyncio.gather(*tasks[-2:])
    assert working == ["heavy", "light", "also light"]
    release.set()
    await asyncio.gather(*tasks)
    assert working[3:] == ["also heavy", "suspect"]
