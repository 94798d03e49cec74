"""Slack's documented limits, the scope that each method needs, and what notifies people."""

import re

from slack_sdk.models.blocks import Block

SCOPES = {
    **dict.fromkeys(("auth.test", "apps.connections.open", "views.open", "views.push", "views.publish")),
    "files.delete": "files:write",
    "users.list": "users:read",
    "chat.postMessage": "chat:write",
    "chat.postEphemeral": "chat:write",
    "chat.update": "chat:write",
    "chat.delete": "chat:write",
    "conversations.history": "channels:history",
    "conversations.replies": "channels:history",
    "conversations.info": "channels:read",
    "conversations.open": "im:write",
    "files.getUploadURLExternal": "files:write",
    "files.completeUploadExternal": "files:write",
    "reactions.add": "reactions:write",
    "files.info": "files:read",
    "usergroups.list": "usergroups:read",
    "users.conversations": "channels:read",
    "usergroups.users.list": "usergroups:read",
    "users.lookupByEmail": "users:read.email",
    "conversations.members": "channels:read",
    "users.info": "users:read",
}


class SlackError(Exception):
    pass


def text_objects(value):
    if isinstance(value, dict):
        if value.get("type") in ("mrkdwn", "plain_text"):
            yield value
        value = list(value.values())
    for item in value if isinstance(value, list) else []:
        yield from text_objects(item)


def check_message(arguments):
    text, blocks = arguments.get("text") or "", arguments.get("blocks") or []
    if not text and not blocks:
        raise SlackError("no_text")
    if len(text) > 4000:
        raise SlackError("msg_too_long")
    check_blocks(blocks, 50)


def check_blocks(blocks, most):
    if len(blocks) > most or any(not 1 <= len(item["text"]) <= 3000 for item in text_objects(blocks)):
        raise SlackError("invalid_blocks")
    if any(len(element.get("value", "")) > 2000 for block in blocks for element in block.get("elements", [])):
        raise SlackError("invalid_blocks")
    for block in blocks:
        if block["type"] in ("context_actions", "table", "plan") and Block.parse(block).to_dict() != block:
            raise SlackError("invalid_blocks")
        if any(one.get("type") == "overflow" and len(one["options"]) > 5 for one in block.get("elements", [])):
            raise SlackError("invalid_blocks")
        actions = [element["action_id"] for element in block.get("elements", []) if "action_id" in element]
        if len(set(actions)) < len(actions) or (block["type"] == "actions" and not 1 <= len(actions) <= 25):
            raise SlackError("invalid_blocks")


def pings(message):
    """Whom the message would notify."""
    objects = [item for item in text_objects(message.get("blocks") or []) if item["type"] == "mrkdwn"]
    found = re.findall(r"<([!@][^>|]*)", " ".join([message.get("text") or "", *(item["text"] for item in objects)]))
    parsed = " ".join(item["text"] for item in objects if not item.get("verbatim"))
    return {*found, *re.findall(r"@(?:here|channel|everyone)", parsed)}


def unfurls(message):
    return message.get("unfurl_links") is not False or message.get("unfurl_media") is not False


def check_modal(view):
    inputs = any(block["type"] == "input" for block in view["blocks"])
    if len(view["title"]["text"]) > 24 or len(view.get("private_metadata", "")) > 3000 or inputs != ("submit" in view):
        raise SlackError("invalid_arguments")
    check_blocks(view["blocks"], 100)
