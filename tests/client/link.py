"""A transport between a client and a real server, which a test can cut, stall or make lose replies."""

import asyncio
import json

import httpx


class Link(httpx.BaseTransport, httpx.AsyncBaseTransport):
    """`refuse(request)` may answer in the server's place. `alter(request, reply)` may hold, replace or lose a reply."""

    def __init__(self, server):
        self.http, self.sent = server.http, []
        self.mend()

    def mend(self):
        self.alter = lambda request, reply: reply
        self.refuse = lambda request: None

    def cut(self):
        def refuse(request):
            raise httpx.ConnectError("cut")

        self.refuse = refuse

    def lose_replies(self, count, meanwhile=lambda: None):
        left = [count]

        def lose(request, reply):
            left[0] -= 1
            if left[0] >= 0:
                meanwhile()
                raise httpx.ReadError("lost")
            return reply

        self.alter = lose

    def handle_request(self, request):
        self.sent.append((request.url.path, json.loads(request.content or "null")))
        if refusal := self.refuse(request):
            return refusal
        path = request.url.raw_path.decode()
        reply = self.http.request(request.method, path, content=request.content, headers=request.headers)
        return self.alter(request, httpx.Response(reply.status_code, headers=reply.headers, content=reply.content))

    async def handle_async_request(self, request):
        return await asyncio.to_thread(self.handle_request, request)
