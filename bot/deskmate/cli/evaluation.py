"""`deskmate eval` and `deskmate check`."""

import sys
from contextlib import nullcontext
from decimal import Decimal
from pathlib import Path
from typing import Annotated

import typer

from deskmate.cli.console import JsonFlag, complain, progress_bar, say, say_json
from deskmate.cli.questions import DomainFlag
from deskmate.errors import SetupError

_LABELS = {"wrong": "Missed", "quoted": "Only quoted", "unscored": "Not scored"}


def evaluate(
    file: Annotated[
        Path | None,
        typer.Argument(help="CSV or Excel (question, expected answer), or JSON Lines. By default, the saved test set."),
    ] = None,
    search_only: Annotated[bool, typer.Option("--search-only", help="Score the search alone, with no model.")] = False,
    max_cost: Annotated[float, typer.Option(min=0, max=1e6, help="Most US dollars for all questions.")] = 2.0,
    threshold: Annotated[float, typer.Option(min=0, max=1, help="Exit 1 below this share of right results.")] = 0,
    handbook: Annotated[str | None, typer.Option(help="Only the lines whose `handbook` field is this.")] = None,
    domain: DomainFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Replay your own questions and score the answers."""
    from deskmate.cli.terminal import terminal_app
    from deskmate.evaluation.cases import read_cases, saved_case
    from deskmate.evaluation.evaluations import Evaluations, new_evaluation, run_evaluation
    from deskmate.evaluation.history import last_grades, remember
    from deskmate.evaluation.replay import replay
    from deskmate.evaluation.scoring import Result, score_search
    from deskmate.evaluation.summary import summarise
    from deskmate.ids import new_id
    from deskmate.review.annotations import Annotations
    from deskmate.settings import load_settings
    from deskmate.store.database import open_database
    from deskmate.store.privacy.views import Views
    from deskmate_domains.contract import TERMINAL
    from deskmate_tools.handbook import Reader
    from deskmate_tools.text import shorten

    if file:
        cases = read_cases(file)
    else:
        with open_database(settings := load_settings()) as engine:
            rows = Annotations(engine).cases()
            asked_in = frozenset(group for row in rows for group in row.provenance.groups)
            saved = Views(engine, settings, None, asked_in).cases(rows)
        if hidden := len(rows) - len(saved):
            complain(f"Left out: {hidden} of the cases, whose words reviewers may no longer read.")
        cases = [saved_case(row) for row in saved]
        if not cases:
            raise SetupError('The test set is empty. Give a file, or choose "Add to test set" on a run in review.')
    cases = [case for case in cases if handbook in (None, case.handbook) and (case.answerable or not search_only)]
    if not cases:
        raise SetupError(
            f"No question in {file or 'the test set'} is left to score. Check --handbook and --search-only."
        )
    with terminal_app() as (app, runner), progress_bar("Asking") as progress:
        if app.sample:
            complain("Scoring against the sample company. Add your handbook with `deskmate handbook add PATH`.")
        if domain:
            app.require_domain(domain, "--domain")
        results: list[Result] = []
        cap, way, stored = Decimal(str(max_cost)), "search" if search_only else f"ask {domain}", None
        before = last_grades(app.engine, cases, way, domain)
        if not (file or search_only):  # So that the browser can compare it with others.
            stored = new_evaluation(app, new_id(), TERMINAL, "", len(saved), cap)
            stored.setup |= {"domain": domain} if domain else {}
            Evaluations(app.engine).add(stored)

        async def ask_all() -> None:
            if stored:
                coming = run_evaluation(app, stored.id, [row.run_id for row in saved])
            else:
                coming = replay(app, cases, cap, domain)
            progress(0, len(cases))
            async with Evaluations(app.engine).unqueued(stored.id) if stored else nullcontext():
                async for result in coming:
                    results.append(result)
                    progress(len(results), len(cases))

        if search_only:
            for case in cases:
                reader = Reader(frozenset(case.context.groups), case.context.country)
                query = "\n".join([*(turn.question for turn in case.context.history[-1:]), case.question])
                hits = app.handbook.index().search(query, reader=reader)
                results.append(score_search(case, [hit.passage for hit in hits]))
        else:
            runner.run(ask_all())
        if not stored:
            remember(app.engine, cases, results, way)
    for result, grade in zip(results, before, strict=False):
        result.set_baseline(grade)
    summary = summarise(results, len(cases))
    if as_json:
        say_json(summary.model_dump())
    else:
        for result in results:
            if not result.right:
                run = f" ({result.status}, run {result.run_id})" if result.run_id else ""
                say(f"{_LABELS[result.grade]}: {shorten(result.question, 100)}{run}")
        say("\n".join(summary.lines()))
    if summary.score < threshold:
        raise typer.Exit(1)


def check(
    file: Annotated[
        str,
        typer.Argument(help="JSON Lines of id, question, reply and passages (n, document, section, text), or -."),
    ],
    as_json: JsonFlag = False,
) -> None:
    """Verify replies against the passages that they cite."""
    import asyncio

    from deskmate.app import open_app
    from deskmate.evaluation.replies import check_replies, read_replies
    from deskmate.settings import load_settings
    from deskmate_tools.text import count

    try:
        text = sys.stdin.read() if file == "-" else Path(file).read_text(encoding="utf-8")
    except OSError as error:
        raise SetupError(f"{file} cannot be read ({error.strerror}).") from None
    except UnicodeDecodeError:
        raise SetupError(f"{file} is not UTF-8 text.") from None
    replies = read_replies(text.removeprefix("\ufeff").split("\n"))

    async def check_all() -> int:
        passed = 0
        async with open_app(load_settings(), sample=None) as app:
            async for reply, verdict in check_replies(app, replies, complain):
                passed += verdict.passed
                problems = [problem.detail for problem in verdict.problems]
                if as_json:
                    say_json({"id": reply.id, "passed": verdict.passed, "by": verdict.by, "problems": problems})
                else:
                    outcome = "passed" if verdict.passed else "failed" if problems else "not judged"
                    say("\n  ".join([f"{reply.id}: {outcome} ({verdict.by})", *problems]))
        return passed

    passed = asyncio.run(check_all())
    if not as_json:
        say(f"{passed:,} of {count(len(replies), 'line')} passed.")
