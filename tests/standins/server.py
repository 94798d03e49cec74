"""An HTTP server on its own thread and loop, so that sync tests, async tests and subprocesses can all use it."""

import asyncio
import threading

from aiohttp import web


class StandIn:
    def __init__(self):
        self.app = web.Application(client_max_size=50_000_000)

    def __enter__(self):
        self.loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self._thread.start()
        self._runner = web.AppRunner(self.app, shutdown_timeout=0.01, handler_cancellation=True)
        self.submit(self._start()).result()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    def __exit__(self, *_):
        self.submit(self._runner.cleanup()).result()
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()
        self.loop.close()

    def submit(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop)

    async def _start(self):
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()


async def hang():
    await asyncio.Event().wait()
