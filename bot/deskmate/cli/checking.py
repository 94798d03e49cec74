"""`deskmate check`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from deskmate.cli.console import JsonFlag, complain, say, say_json
from deskmate.errors import SetupError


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
