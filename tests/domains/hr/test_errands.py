"""Balances, requests and who is out, as staff get them."""

from datetime import date

import pytest

from tests.domains.hr.leave import MONDAY, TODAY, day, days, in_dm, tools_offered
from tests.standins.model import call
from tests.standins.people import AT_BOT, controls, words

LEFT = "How many days do I have left?"


async def test_the_sample_company_has_balances_with_no_model_and_no_key(ask):
    record = await ask(LEFT)
    assert "Annual leave: 9.5 days left as of" in record.answer
    assert record.sources == []
    assert "days left" not in (await ask("How many sick days are paid each year?")).answer


async def test_an_imported_balance_is_the_senders_own_and_code_gives_its_date(ask_as, model, import_people):
    import_people("Email,Leave balance\nann@example.com,12.5\nbob@example.com,31\n", "--as-of", "2020-05-01")
    model.script(call("leave_balance", email="bob@example.com"), call("leave_balance"), "You have 12.5 days left.")
    record = await ask_as("ann", LEFT)
    assert (record.status, "as of 1 May 2020" in record.answer) == ("answered", True)
    assert not any("31 days" in request.text for request in model.requests)
    assert tools_offered(model) == ["leave_balance", "holidays", "my_team", "find_colleague", "tell_manager"]


async def test_a_question_that_only_resembles_an_errand_is_not_told_about_personal_records(ask_as, model, handbook):
    model.route_to = "hr"
    model.script(then="NOT_FOUND")
    answer = (await ask_as("ann", "which form do I fill in to request time off")).answer
    assert answer.startswith("I couldn't find an answer")


async def test_no_errand_is_offered_without_a_directory(ask_as, model, handbook):
    model.script("NOT_FOUND")
    assert ("personal records" in (await ask_as("ann", LEFT)).answer, tools_offered(model)) == (True, [])


async def test_a_balance_counts_leave_that_is_booked_or_waiting(ask_as, bamboo):
    bamboo.book("7", "78", days(0, 1))
    bamboo.book("7", "78", days(7), "requested")
    bamboo.book("7", "78", days(8), "denied")
    bamboo.book("8", "78", days(9))
    answer = (await ask_as("ann", LEFT)).answer
    assert "2 days approved for later, 1 day waiting for approval, that leaves 14.5 days" in answer


async def test_code_states_a_requests_status_under_the_models_words(ask_as, bamboo, model):
    bamboo.book("7", "78", days(0), "denied")
    model.script(call("my_leave_requests"), "Your vacation request has been decided.")
    record = await ask_as("ann", "Was it approved?")
    assert (record.status, "(1 day): denied" in record.answer) == ("answered", True)


@pytest.mark.parametrize("who", ["cy", "stranger"])
async def test_someone_who_is_no_current_employee_gets_nothing(ask_as, bamboo, who):
    for text in (LEFT, "Who is out this week?"):
        assert "can't match your address" in (await ask_as(who, text)).answer
    assert set(bamboo.calls) == {"list"}


async def test_who_is_out_gives_names_and_dates_only(ask_as, bamboo, model):
    bamboo.book("8", "2", days(0, 1), note="migraine")
    model.script(call("who_is_out", start_date=str(MONDAY)), "Bob Baker is out that day.")
    record = await ask_as("ann", f"Who is out on {MONDAY}?")
    assert (record.status, f"Bob Baker: Monday {MONDAY.day} " in model.requests[-1].last) == ("answered", True)
    assert ("Sick" in model.requests[-1].last, "migraine" in model.requests[-1].text) == (False, False)


async def test_length_of_service_is_evidence_in_a_dm_and_unknown_in_a_channel(ask_as, model, import_people, handbook):
    import_people(f"Email,Country,Start date\nann@example.com,France,{date(TODAY.year - 4, 1, 1)}\n")
    model.script(then="You started 4 years ago, so you get 24 days of annual leave [1].")
    record = await ask_as("ann", "How much annual leave do I get?")
    assert record.status == "answered"
    told = len(model.requests)
    await ask_as("ann", "How much annual leave do I get?", private=False)
    assert ("France" in model.requests[told].text, "Start date" in model.requests[told].text) == (True, False)


async def test_in_slack_an_errand_moves_to_the_dm_and_home_shows_the_entry(bot, slack, people, bamboo, handbook):
    waiting = bamboo.book("7", "78", days(0), "requested")
    async with bot(sample=False) as app:
        thread = await people.say(f"{AT_BOT} Has my leave been approved?")
        listed = await in_dm(slack, "waiting for approval")
        [button] = [label for label in controls(listed) if label.startswith("Withdraw")]
        await people.press(listed, button)
        await people.press(await in_dm(slack, "Withdraw this request"), "Withdraw")
        await in_dm(slack, ": withdrawn")
        await bot.idle()
        assert all("personal" in record.provenance.marks for record in app.runs.newest())
        home = words(await people.home("UANN"))
    [line] = slack.thread(thread)
    assert ("leave" in line["text"].lower(), waiting["status"]["status"]) == (False, "canceled")
    assert all(fact in home for fact in ("Location: Berlin", "1 September 2021", "Manager: Bob Baker"))


async def test_later_leave_is_taken_from_what_is_earned_by_then(ask_as, bamboo):
    bamboo.allowances["7"]["78"], bamboo.earned = 2, {day(-1): 25}
    bamboo.book("7", "78", days(*range(5), *range(7, 12)))
    answer = (await ask_as("ann", LEFT)).answer
    assert "Vacation: 2 days left" in answer
    assert "that leaves 17 days" in answer


async def test_home_shows_balances_and_the_next_leave_and_books_more(bot, slack, people, bamboo):
    bamboo.book("7", "78", days(0))
    async with bot(sample=False):
        home = await people.home("UANN")
        assert "Vacation: 17.5 days left" in words(home)
        assert "(1 day): approved" in words(home)
        await people.press(home, "Request leave")
        await people.submit({"start_date": str(day(1))})
        await in_dm(slack, "Balance afterwards: 15.5 days")
        bamboo.faults["types"] = [401]
        assert "cannot show your leave" in words(await people.home("UANN"))
