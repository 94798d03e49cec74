"""Slack's quirks: sockets, OAuth variables, Enterprise Grid, rate limits and outages."""

import asyncio

from deskmate.tuning import tuning
from tests.scripts import LEAVE
from tests.standins.people import AT_BOT


async def test_a_failed_socket_gets_a_new_address_and_oauth_variables_change_nothing(bot, slack, people, monkeypatch):
    monkeypatch.setattr(tuning, "slack_ping", 1)
    monkeypatch.setenv("SLACK_CLIENT_ID", "1.2")
    monkeypatch.setenv("SLACK_CLIENT_SECRET", "not-for-this-bot")
    slack.faults["socket"] = [503]
    async with bot():
        assert await people.answered(await people.say(f"{AT_BOT} {LEAVE}"))


async def test_a_message_outlasts_both_spellings_of_a_rate_limit_and_an_outage(bot, slack, people):
    slack.faults |= {"chat.postMessage": ["rate_limited"] * 2, "users.info": [500] * 3}
    async with bot():
        [answer] = await people.answered(await people.say(LEAVE, channel="DUANN"))
    assert "14 working days" in answer


async def test_members_and_admins_of_the_same_grid_are_staff(bot, slack, people):
    slack.grid = {"enterprise_id": "E1"}
    slack.users["UANN"] = {"team_id": "T9", "enterprise_user": {"enterprise_id": "E1", "is_admin": True}}
    slack.users["UBOB"] = {"team_id": "T9", "is_admin": True, "enterprise_user": {"enterprise_id": "E1"}}
    async with bot():
        threads = [await people.say("handbook list", channel=f"D{user}", user=user) for user in ("UANN", "UBOB")]
        assert await people.answered(await people.say(f"{AT_BOT} {LEAVE}", user="UBOB", user_team="T9"))
    assert ["Only workspace admins" in people.texts(thread)[0] for thread in threads] == [False, True]


async def test_user_groups_are_remembered_until_slack_tells_of_a_change(bot, slack, people, deskmate, tmp_path):
    (tmp_path / "leave.md").write_text("# Leave\n\nManagers get 31 days of annual leave.")
    await asyncio.to_thread(deskmate, "handbook", "add", "leave.md", "--group", "SMGR")
    slack.groups["SMGR"] = ["UANN"]

    async def is_told():
        thread = await people.say(LEAVE, channel="DUANN")
        return "31 days" in (await people.answered(thread))[0]

    async with bot(sample=False):
        assert [await is_told(), await is_told(), len(slack.calls_of("usergroups.users.list"))] == [True, True, 1]
        slack.groups["SMGR"] = []
        await people.deliver({"type": "subteam_members_changed", "subteam_id": "SMGR", "channel": "", "ts": ""})
        assert not await is_told()
