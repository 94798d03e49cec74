import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deskmate.slack.outbound.mrkdwn import FENCE, code_block, split, to_mrkdwn
from deskmate.slack.payloads import plain_text
from deskmate_tools.text import literal

PIECES = [
    "<!channel>",
    "<@U1>",
    "[x](!here)",
    "[a](https://a.example/?b=1&c=|>)",
    "https://b.example/x",
    "&lt;!here&gt;",
]
MARKDOWN = st.lists(
    st.sampled_from(
        [*PIECES, "`", "```", "\n", "\n\n", "> ", "- ", "|", "|-|\n", "**", "<", ">", "&", " ", "word " * 200]
    ),
    max_size=60,
).map("".join)


@pytest.mark.parametrize(
    ("markdown", "mrkdwn"),
    [
        ("## Leave\n\n**14** days, _paid_ [1]", "*Leave*\n\n*14* days, _paid_ [1]"),
        ("3. one\n   - two", "3. one\n    • two"),
        ("See https://a.example/b_(c), now.", "See <https://a.example/b_(c)>, now."),
        (literal("Trips <3 days & *meals*"), "Trips &lt;3 days &amp; *meals*"),
        ("| Day | Rain |\n|-|-|\n| Monday | 1 mm |", "```\nDay     Rain\n------  ----\nMonday  1 mm\n```"),
        (f"| Leave | Rule |\n|-|-|\n| Sick | {'x' * 80} |", f"• *Leave:* Sick · *Rule:* {'x' * 80}"),
    ],
)
def test_markdown_becomes_mrkdwn(markdown, mrkdwn):
    assert to_mrkdwn(markdown) == mrkdwn


@given(MARKDOWN)
def test_the_only_markup_that_survives_is_a_web_link(markdown):
    for message in split(to_mrkdwn(markdown)):
        assert "<" not in re.sub(r"<https://[^<>]+>", "", message)


@given(MARKDOWN)
def test_splitting_keeps_everything_in_order_and_within_the_limit(markdown):
    mrkdwn = to_mrkdwn(markdown)
    messages = split(mrkdwn)
    assert all(0 < len(message) <= 3000 for message in messages)
    assert re.sub(r"[\s`]", "", "".join(messages)) == re.sub(r"[\s`]", "", mrkdwn)


def test_a_long_code_block_is_closed_and_reopened():
    messages = split(code_block("a & b\n" * 1000))
    assert len(messages) == 4
    assert all(message.startswith(FENCE) and message.endswith(FENCE) for message in messages)


def test_incoming_markup_becomes_plain_text():
    raw = (
        "<@UBOT>: is 1 &lt; 2 &amp;lt; in <#C1|pay>? <https://a.example|this> <mailto:a@b.example|a@b.example> <!here>"
    )
    assert plain_text(raw, "UBOT") == "is 1 < 2 &lt; in #pay? this (https://a.example) a@b.example @here"
