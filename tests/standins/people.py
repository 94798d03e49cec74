"""Acts as the people in the stand-in Slack."""

import asyncio
import os
import time

from tests.standins.slack import BOT, TEAM
from tests.standins.slack_rules import text_objects

PATIENCE = int(os.environ.get("TEST_PATIENCE", "60"))
AT_BOT = f"<@{BOT}>"


async def until(condition, seconds=PATIENCE):
    """The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        await asyncio.sleep(0.02)
    return result


def controls(surface):
    """By label, as a click would send each."""
    found = {}
    for block in surface.get("blocks") or []:
        for element in [*block.get("elements", []), block.get("accessory", {})]:
            if element.get("type") == "button":
                found.setdefault(element["text"]["text"], element)
            for side in filter(None, map(element.get, ("positive_button", "negative_button"))):
                found[side["text"]["text"]] = element | side
            for option in element.get("options", []):
                found[option["text"]["text"]] = element | {"selected_option": option}
    return found


def words(surface):
    return "\n".join(item["text"] for item in text_objects(surface["blocks"]))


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
        self.slack.said.append(event)
        mention = [event | {"type": "app_mention"}] if AT_BOT in text and event["channel_type"] != "im" else []
        acks = await asyncio.gather(*map(self.deliver, [event, *mention]))
        assert None not in acks
        return event["ts"]

    async def edit(self, ts, text):
        before = next(message for message in self.slack.said if message["ts"] == ts)
        after = before | {"text": text, "edited": {"user": before["user"], "ts": self.slack.next_ts()}}
        change = {"subtype": "message_changed", "message": after, "previous_message": before}
        await self.deliver(self.event(None, channel=before["channel"], user=None) | change)
        if AT_BOT in text:
            await self.deliver(after | {"type": "app_mention"})

    async def delete(self, ts, channel="CGEN"):
        await self.deliver(self.event(None, channel=channel, user=None, subtype="message_deleted", deleted_ts=ts))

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

    async def press(self, surface, label, *, user="UANN", times=1):
        """The first button, or choice in a menu, with this label, on a message or a view."""
        payload = {"type": "block_actions", "actions": [controls(surface)[label]]}
        if "channel" in surface and "ts" not in surface:  # An ephemeral message.
            payload |= {
                "channel": {"id": surface["channel"]},
                "container": {"message_ts": "1.1", "thread_ts": surface["thread_ts"]},
            }
        elif "channel" in surface:
            payload |= {"channel": {"id": surface["channel"]}, "message": dict(surface)}
        else:
            payload |= {"view": surface}
        for _ in range(times):
            assert await self.interact(payload, user) is not None

    async def shortcut(self, callback, channel, ts, *, user):
        payload = {"type": "message_action", "callback_id": callback, "channel": {"id": channel}, "message": {"ts": ts}}
        await self.interact(payload, user)
        return self.slack.modals[-1]

    async def home(self, user):
        self.slack.homes.pop(user, None)
        await self.deliver({"type": "app_home_opened", "user": user, "tab": "home", "channel": f"D{user}", "ts": ""})
        return await until(lambda: self.slack.homes.get(user))

    async def interact(self, payload, user):
        sender = {"team": {"id": TEAM}, "user": {"id": user}, "trigger_id": self.slack.next_ts()}
        return await self.slack.deliver("interactive", payload | sender)

    async def click(self, message, label, *, user="UANN"):
        """Clicks twice, as people do, and returns the text that replaces the buttons."""
        await self.press(message, label, user=user, times=2)
        await until(lambda: all(block["type"] != "actions" for block in message["blocks"]))
        return message["text"]

    async def submit(self, values, *, user="UANN"):
        """Fills in the last modal that was opened, over what it already holds."""
        view = self.slack.modals[-1]
        state = {}
        for block in (block for block in view["blocks"] if block["type"] == "input"):
            name, element = block["block_id"], block["element"]
            if "options" in element:
                chosen = values[name] if name in values else element["initial_option"]["value"]
                state[name] = {name: {"selected_option": {"value": chosen}}}
            elif element["type"] == "file_input":
                state[name] = {name: {"files": values.get(name, [])}}
            else:
                state[name] = {name: {"value": values.get(name, element.get("initial_value"))}}
        filled = view | {"id": f"V{len(self.slack.modals)}", "state": {"values": state}}
        return await self.interact({"type": "view_submission", "view": filled}, user)

    def last(self, thread):
        """The thread's latest message that is no log."""
        return [message for message in self.slack.thread(thread) if "files" not in message][-1]

    def texts(self, thread):
        return [message["text"] for message in self.slack.thread(thread) if "files" not in message]

    def logs(self, thread):
        return [file["content"] for message in self.slack.thread(thread) for file in message.get("files", [])]

    async def answered(self, thread, runs=1):
        """Waits for that many step logs, and returns the thread's messages."""
        await until(lambda: len(self.logs(thread)) >= runs)
        return self.texts(thread)
