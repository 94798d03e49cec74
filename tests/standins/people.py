"""Acts as the people in the stand-in Slack."""

import asyncio
import time

from tests.standins.slack import BOT, TEAM

AT_BOT = f"<@{BOT}>"


async def until(condition, seconds=60):
    """The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        await asyncio.sleep(0.02)
    return result


class People:
    def __init__(self, slack):
        self.slack = slack

    def event(self, text, *, user="UANN", channel="CGEN", thread=None, **extra):
        kind = "im" if channel.startswith("D") else "channel"
        event = {"type": "message", "channel": channel, "channel_type": kind, "user": user, "text": text}
        return event | {"ts": self.slack.next_ts()} | ({"thread_ts": thread} if thread else {}) | extra

    async def deliver(self, event, **options):
        envelope = {
            "type": "event_callback",
            "team_id": TEAM,
            "event_id": f"Ev{event['type']}{event['ts']}",
            "event": event,
            "is_ext_shared_channel": bool(self.slack.channels.get(event["channel"], {}).get("is_ext_shared")),
        }
        return await self.slack.deliver("events_api", envelope, **options)

    async def say(self, text, **details):
        """Sends the events that Slack would, and returns the message's timestamp."""
        event = self.event(text, **details)
        mention = [event | {"type": "app_mention"}] if AT_BOT in text and event["channel_type"] != "im" else []
        acks = await asyncio.gather(*map(self.deliver, [event, *mention]))
        assert None not in acks
        return event["ts"]

    async def command(self, name, text, *, user="UANN", channel="CGEN", trigger=None):
        payload = {
            "command": name,
            "text": text,
            "team_id": TEAM,
            "user_id": user,
            "channel_id": channel,
            "trigger_id": trigger or self.slack.next_ts(),
            "response_url": f"{self.slack.url}/respond",
        }
        return await self.slack.deliver("slash_commands", payload)

    async def click(self, message, label, *, user="UANN"):
        """Clicks twice, as people do, and returns the text that replaces the buttons."""
        elements = [element for block in message["blocks"] for element in block.get("elements", [])]
        [button] = [element for element in elements if element["text"]["text"] == label]
        payload = {"type": "block_actions", "team": {"id": TEAM}, "user": {"id": user}, "actions": [button]}
        for _ in range(2):
            await self.slack.deliver(
                "interactive", payload | {"channel": {"id": message["channel"]}, "message": dict(message)}
            )
        await until(lambda: all(block["type"] != "actions" for block in message["blocks"]))
        return message["text"]

    async def submit(self, values, *, user="UANN"):
        """Fills in the last modal that was opened, over what it already holds."""
        view = self.slack.calls_of("views.open")[-1]["view"]
        state = {}
        for block in view["blocks"]:
            name, element = block["block_id"], block["element"]
            if "options" in element:
                state[name] = {
                    name: {"selected_option": {"value": values.get(name, element["initial_option"]["value"])}}
                }
            else:
                state[name] = {name: {"value": values.get(name, element.get("initial_value"))}}
        filled = view | {"id": f"V{len(self.slack.calls_of('views.open'))}", "state": {"values": state}}
        payload = {"type": "view_submission", "team": {"id": TEAM}, "user": {"id": user}, "view": filled}
        return await self.slack.deliver("interactive", payload)

    def texts(self, thread):
        return [message["text"] for message in self.slack.thread(thread) if "files" not in message]

    def logs(self, thread):
        return [file["content"] for message in self.slack.thread(thread) for file in message.get("files", [])]

    async def answered(self, thread, runs=1):
        """Waits for that many step logs, and returns the thread's messages."""
        await until(lambda: len(self.logs(thread)) >= runs)
        return self.texts(thread)
