"""A strict Slack: the Web API, uploads, and events over Socket Mode or signed HTTP."""

import asyncio
import hashlib
import hmac
import itertools
import json
import mimetypes
import time
from collections import defaultdict
from urllib.parse import urlencode

import aiohttp
from aiohttp import web

from deskmate.slack.manifest import OPTIONAL_SCOPES
from deskmate.slack.manifest import SCOPES as MANIFEST_SCOPES
from tests.standins.server import StandIn, hang
from tests.standins.slack_rules import SCOPES, SlackError, check_blocks, check_message, check_modal

BOT_TOKEN, APP_TOKEN, SIGNING_SECRET = "xoxb-test-bot-token", "xapp-test-app-token", "test-signing-secret"
TEAM, BOT = "T1", "UBOT"


class SlackServer(StandIn):
    def __init__(self):
        super().__init__()
        self.scopes = [*MANIFEST_SCOPES, *OPTIONAL_SCOPES]
        self.users = {
            "UANN": {"team_id": TEAM, "real_name": "Ann Archer", "tz": "Europe/London"},
            "UBOB": {"team_id": TEAM, "real_name": "Bob Baker", "tz": "America/Los_Angeles"},
            "UADMIN": {"team_id": TEAM, "real_name": "Ada Admin", "is_admin": True},
            "UGUEST": {"team_id": TEAM, "real_name": "Gil Guest", "is_restricted": True},
            "UOUT": {"team_id": "T2", "real_name": "Oli Outsider"},
        }
        self.channels = {
            "CGEN": {},
            "CASK": {},
            "CTEAM": {},
            "CSHARED": {"is_ext_shared": True},
            "DUANN": {},
            "DUBOB": {},
        }
        """Those that the bot is a member of."""
        self.messages = []
        """What the bot has posted and not deleted, in order."""
        self.said = []
        """What people have posted."""
        self.addresses = set()
        """For Socket Mode. Each works once."""
        self.calls = []
        self.modals = []
        self.homes = {}
        self.reactions = []
        self.responses = []
        self.faults = defaultdict(list)
        """By method, for its next calls: None, 429, 500, an error code, "hang", or "done-then-" 500, drop or hang."""
        self.patience = 3
        """Seconds for an acknowledgement."""
        self.chaos = None
        """Given a method and its arguments, it may return one of those faults."""
        self.sharing_delay = 0
        """Seconds before a file that was accepted shows in its thread."""
        self.events_url = None
        self.groups = {}
        self.grid = {}
        self._shared = {}
        self._uploads = {}
        self._sockets = []
        self._acks = {}
        self._numbers = itertools.count(1)
        self._turns = itertools.count()
        self._epoch = int(time.time())
        self.app.router.add_route("*", "/api/{method}", self._api)
        self.app.router.add_post("/upload/{id}", self._receive_file)
        self.app.router.add_get("/files/{id}", self._send_file)
        self.app.router.add_post("/respond", self._respond)
        self.app.router.add_get("/socket", self._socket)

    def next_ts(self):
        return f"{self._epoch}.{next(self._numbers):06d}"

    def share(self, name, data):
        """A file as a person's message carries it."""
        file_id = f"F{next(self._numbers)}"
        file = {"id": file_id, "name": name, "size": len(data), "url_private": f"{self.url}/files/{file_id}"}
        file["mimetype"] = mimetypes.guess_type(name)[0] or "application/octet-stream"
        self._shared[file_id] = file, data
        return file

    def thread(self, ts):
        return [message for message in self.messages if message.get("thread_ts") == ts]

    def calls_of(self, method):
        return [arguments for name, arguments, _ in self.calls if name == method]

    @property
    def connected(self):
        return self.connections > 0

    @property
    def connections(self):
        return sum(not socket.closed for socket in self._sockets)

    def disconnect(self):
        for socket in self._sockets:
            self.submit(socket.close())

    async def deliver(self, kind, payload, retry=0, secret=SIGNING_SECRET):
        """Returns the acknowledgement's body, or None if none came within Slack's three seconds."""
        send = self._post(kind, payload, retry, secret) if self.events_url else self._push(kind, payload, retry)
        return await asyncio.wrap_future(self.submit(send))

    async def _push(self, kind, payload, retry):
        envelope = f"envelope-{next(self._numbers)}"
        ack = self._acks[envelope] = self.loop.create_future()
        frame = {"type": kind, "envelope_id": envelope, "payload": payload, "retry_attempt": retry}
        if not (live := [socket for socket in self._sockets if not socket.closed]):
            return None
        try:
            await live[next(self._turns) % len(live)].send_json(frame)  # Slack may use any connection.
        except ConnectionError:
            return None
        done, _ = await asyncio.wait([ack], timeout=self.patience)
        return ack.result() if done else None

    async def _post(self, kind, payload, retry, secret):
        form = {"payload": json.dumps(payload)} if kind == "interactive" else payload
        body = json.dumps(payload) if kind == "events_api" else urlencode(form)
        now = str(int(time.time()))
        headers = {
            "Content-Type": "application/json" if kind == "events_api" else "application/x-www-form-urlencoded",
            "X-Slack-Request-Timestamp": now,
            "X-Slack-Signature": "v0="
            + hmac.new(secret.encode(), f"v0:{now}:{body}".encode(), hashlib.sha256).hexdigest(),
        } | ({"X-Slack-Retry-Num": str(retry)} if retry else {})
        async with aiohttp.request("POST", self.events_url, data=body, headers=headers) as response:
            text = await response.text()
            return None if response.status != 200 else json.loads(text) if text[:1] == "{" else {"text": text}

    async def _socket(self, request):
        if request.query["ticket"] not in self.addresses:
            raise web.HTTPBadRequest
        self.addresses.remove(request.query["ticket"])
        if self.faults["socket"] and self.faults["socket"].pop():
            raise web.HTTPServiceUnavailable
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"type": "hello"})
        self._sockets.append(socket)
        try:
            async for frame in socket:
                if frame.type == web.WSMsgType.TEXT:
                    ack = frame.json()
                    self._acks.pop(ack["envelope_id"]).set_result(ack.get("payload") or {})
        finally:
            self._sockets.remove(socket)
        return socket

    async def _receive_file(self, request):
        self._uploads[request.match_info["id"]]["content"] = (await request.read()).decode(errors="surrogateescape")
        return web.Response(text="OK")

    async def _send_file(self, request):
        if request.headers.get("Authorization") != f"Bearer {BOT_TOKEN}":
            raise web.HTTPForbidden
        file, data = self._shared[request.match_info["id"]]
        if file["name"].endswith(".pdf") and "moved" not in request.query:
            raise web.HTTPFound(f"{self.url}/files/{file['id']}?moved=1")
        return web.Response(body=data)

    async def _respond(self, request):
        self.responses.append(await request.json())
        return web.Response(text="ok")

    async def _api(self, request):
        method = request.match_info["method"]
        sent = await request.json() if request.content_type == "application/json" else await request.post()
        arguments = {**request.query, **sent}
        if isinstance(arguments.get("blocks"), str):
            arguments["blocks"] = json.loads(arguments["blocks"])
        self.calls.append((method, arguments, time.monotonic()))
        fault = self.faults[method].pop(0) if self.faults[method] else None
        fault = fault or (self.chaos and self.chaos(method, arguments))
        if fault == 429:
            return web.json_response({"ok": False, "error": "ratelimited"}, status=429, headers={"Retry-After": "1"})
        if fault in (None, "done-then-500", "done-then-drop", "done-then-hang"):
            result = self._answer(request, method, arguments)
        else:
            result = {"ok": False, "error": fault}
        if fault in ("hang", "done-then-hang"):
            await hang()
        if fault == "done-then-drop":
            request.transport.abort()
        if fault in (500, "done-then-500"):
            return web.Response(status=500, text="<html>Server error</html>", content_type="text/html")
        return web.json_response(result, headers={"X-OAuth-Scopes": ",".join(self.scopes)})

    def _answer(self, request, method, arguments):
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        try:
            if (arguments.get("token") or token) != (APP_TOKEN if method == "apps.connections.open" else BOT_TOKEN):
                raise SlackError("invalid_auth")
            if SCOPES[method] not in (None, *self.scopes):
                raise SlackError("missing_scope")
            if (channel := arguments.get("channel") or arguments.get("channel_id")) and channel not in self.channels:
                raise SlackError("not_in_channel")
            return {"ok": True} | (getattr(self, method.replace(".", "_").lower())(arguments) or {})
        except SlackError as error:
            return {"ok": False, "error": str(error)}

    def _find(self, arguments):
        for message in self.messages:
            if (message["channel"], message["ts"]) == (arguments["channel"], arguments["ts"]):
                return message
        raise SlackError("message_not_found")

    def auth_test(self, _):
        return {"team": "Test Co", "team_id": TEAM, "user_id": BOT, "bot_id": "B1", "url": self.url} | self.grid

    def apps_connections_open(self, _):
        self.addresses.add(ticket := str(next(self._numbers)))
        return {"url": f"{self.url.replace('http', 'ws')}/socket?ticket={ticket}"}

    def users_info(self, arguments):
        if arguments["user"] not in self.users:
            raise SlackError("user_not_found")
        return {"user": {"id": arguments["user"]} | self.users[arguments["user"]]}

    def users_lookupbyemail(self, arguments):
        for user_id, user in self.users.items():
            if user.get("profile", {}).get("email") == arguments["email"]:
                return {"user": {"id": user_id} | user}
        raise SlackError("users_not_found")

    def conversations_members(self, arguments):
        return {"members": self.channels[arguments["channel"]].get("members", [])}

    def usergroups_users_list(self, arguments):
        if arguments["usergroup"] not in self.groups:
            raise SlackError("no_such_subteam")
        return {"users": self.groups[arguments["usergroup"]]}

    def usergroups_list(self, _arguments):
        return {"usergroups": [{"id": key, "name": key[1:].title(), "users": one} for key, one in self.groups.items()]}

    def users_conversations(self, _arguments):
        named = ({"id": key, "name": key[1:].lower()} | one for key, one in self.channels.items() if key[0] != "D")
        return {"channels": list(named)}

    def files_info(self, arguments):
        return {"file": self._shared[arguments["file"]][0]}

    def conversations_info(self, arguments):
        return {"channel": self.channels[arguments["channel"]]}

    def conversations_open(self, arguments):
        self.channels.setdefault(f"D{arguments['users']}", {})
        return {"channel": {"id": f"D{arguments['users']}"}}

    def conversations_history(self, arguments):
        wanted = arguments["channel"], arguments.get("ts")
        hidden = () if arguments.get("include_all_metadata") in ("1", "true") else ("metadata",)
        found = [message for message in self.messages if (message["channel"], message.get("thread_ts")) == wanted]
        if thread := arguments.get("ts"):
            found += [
                one for one in self.said if one["channel"] == wanted[0] and thread in (one["ts"], one.get("thread_ts"))
            ]
        return {"messages": [{k: v for k, v in message.items() if k not in hidden} for message in found]}

    conversations_replies = conversations_history

    def chat_postmessage(self, arguments):
        check_message(arguments)
        self.messages.append(arguments | {"ts": self.next_ts(), "at": time.monotonic()})
        return {"ts": self.messages[-1]["ts"], "channel": arguments["channel"]}

    def chat_postephemeral(self, arguments):
        check_message(arguments)

    def views_open(self, arguments):
        check_modal(arguments["view"])
        self.modals.append(arguments["view"])

    views_push = views_open

    def views_publish(self, arguments):
        check_blocks(arguments["view"]["blocks"], 100)
        self.homes[arguments["user_id"]] = arguments["view"]

    def users_list(self, arguments):
        """Two at a time, so that a client must follow the cursor."""
        start, everyone = int(arguments.get("cursor") or 0), [{"id": name} | user for name, user in self.users.items()]
        following = str(start + 2) if everyone[start + 2 :] else ""
        return {"members": everyone[start : start + 2], "response_metadata": {"next_cursor": following}}

    def files_delete(self, arguments):
        holders = [m for m in self.messages if any(file["id"] == arguments["file"] for file in m.get("files", []))]
        if not holders:
            raise SlackError("file_not_found")
        self.messages.remove(holders[0])

    def chat_update(self, arguments):
        check_message(arguments)
        self._find(arguments).update(arguments)

    def chat_delete(self, arguments):
        self.messages.remove(self._find(arguments))

    def reactions_add(self, arguments):
        if (reaction := (arguments["timestamp"], arguments["name"])) in self.reactions:
            raise SlackError("already_reacted")
        self.reactions.append(reaction)

    def files_getuploadurlexternal(self, arguments):
        file_id = f"F{next(self._numbers)}"
        self._uploads[file_id] = {"id": file_id, "name": arguments["filename"], "size": int(arguments["length"])}
        return {"file_id": file_id, "upload_url": f"{self.url}/upload/{file_id}"}

    def files_completeuploadexternal(self, arguments):
        files = [self._uploads.pop(file["id"]) for file in json.loads(arguments["files"])]
        if any(not 0 < file["size"] == len(file.get("content", "").encode(errors="surrogateescape")) for file in files):
            raise SlackError("file_not_found")
        place = {"channel": arguments["channel_id"], "thread_ts": arguments.get("thread_ts"), "ts": self.next_ts()}
        if self.sharing_delay:
            self.loop.call_later(self.sharing_delay, self.messages.append, place | {"files": files, "text": ""})
        else:
            self.messages.append(place | {"files": files, "text": ""})
        return {"files": [{"id": file["id"]} for file in files]}
