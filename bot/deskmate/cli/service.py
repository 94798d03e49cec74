"""The operator's commands: `serve`, `doctor` and `manifest`."""

import asyncio
import gc
import json
import signal
from dataclasses import asdict
from typing import Annotated

import typer

from deskmate.cli.console import JsonFlag, complain, member_id, say, say_json, start_logging
from deskmate.errors import SetupError
from deskmate.ops.logs import JsonFormatter, TextFormatter, redact


def serve(
    sample: Annotated[bool, typer.Option("--sample", help="Answer from the sample company.")] = False,
) -> None:
    """Run the bot in Slack."""
    asyncio.run(_serve(sample))


def stop_signal() -> asyncio.Event:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop


def collect_garbage_as_a_server() -> None:
    """Once loading is done. `main` puts collection off, which suits only a command that ends."""
    gc.freeze()  # What has been loaded stays, and scanning it would pause every request.
    gc.set_threshold(50_000)


async def _serve(sample: bool) -> None:
    from deskmate.app import open_app, require_room_for_one_call
    from deskmate.runs.turn import standalone_guard
    from deskmate.runs.verify import describe_fitness, fitness
    from deskmate.server import serving
    from deskmate.settings import load_settings
    from deskmate.slack.connection import slack_mode, verify_slack
    from deskmate.store.damage import require_sound
    from deskmate_tools.handbook.languages import embedding_advice
    from deskmate_tools.text import count

    settings = load_settings()
    line = "%(asctime)s %(levelname)s %(name)s: %(message)s"
    start_logging(JsonFormatter() if settings.log_format == "json" else TextFormatter(line))
    identity = await verify_slack(settings)
    async with open_app(settings, sample=sample) as app:
        require_sound(app.engine, thorough=True)
        require_room_for_one_call(app)
        index = app.handbook.index()
        _trained = app.router.classifier, app.sensitivity.classifier  # Now, not during the first message.
        for domain in app.domains.values():
            domain.warm_up()
        collect_garbage_as_a_server()
        stop = stop_signal()
        async with serving(app, identity) as address:
            documents = app.handbook.document_count()
            handbook = count(documents, "document") + (" (sample company)" if sample else "")
            say(f"Workspace: {identity.name} ({slack_mode(settings)})")
            say(f"Model:     {app.provider.name if app.provider else 'none, so direct mode'}")
            say(f"Handbook:  {handbook}, searched by {'keywords and meaning' if app.embedder else 'keywords only'}")
            if not documents:
                say("           Add yours with `deskmate handbook add PATH`, or try `deskmate serve --sample`.")
            if app.embedder and (advice := embedding_advice(index.languages, app.embedder)):
                say(f"           {advice}")
            say(f"Listening: {address}")

            async def examine_the_judge() -> None:
                if app.judge:
                    result = await fitness(app.judge, standalone_guard(app, "exam"), app.engine)
                    say(f"Judge:     {describe_fitness(app.judge, result)}")

            exam = asyncio.create_task(examine_the_judge())  # A slow model must delay neither the start nor the stop.
            await stop.wait()
            exam.cancel()
            await asyncio.wait([exam])


def doctor(
    as_json: JsonFlag = False,
    questions: Annotated[
        bool, typer.Option("--questions", help="Also put one built-in question of each domain to the model.")
    ] = False,
    post_to: Annotated[
        str | None, typer.Option(metavar="MEMBER_ID", help="Also post each kind of Slack message to this person's DM.")
    ] = None,
) -> None:
    """Check the database, the model, the handbook, the providers and Slack. It calls each model."""
    from deskmate.doctor import Diagnosis, diagnose
    from deskmate.rehearsal import ask_examples, post_samples
    from deskmate.settings import load_settings

    member = None if post_to is None else member_id(post_to)

    async def examine() -> list[Diagnosis]:
        settings, found = load_settings(), []
        checks = [diagnose(settings)]
        checks += [ask_examples(settings)] if questions else []
        checks += [post_samples(settings, member)] if member else []
        for check in checks:
            async for diagnosis in check:
                found.append(diagnosis)
                if not as_json:
                    say(f"{diagnosis.state:<7}{diagnosis.part:<12}{redact(diagnosis.text)}")
        return found

    diagnoses = asyncio.run(examine())
    if as_json:
        say_json([asdict(diagnosis) | {"text": redact(diagnosis.text)} for diagnosis in diagnoses])
    if any(diagnosis.state == "failed" for diagnosis in diagnoses):
        raise typer.Exit(1)


def manifest(
    http: Annotated[bool, typer.Option("--http", help="For HTTP mode, at DESKMATE_PUBLIC_URL.")] = False,
) -> None:
    """Print the Slack app's manifest, and a link that creates the app from it."""
    from deskmate.registry import enabled, load_domains
    from deskmate.settings import load_settings
    from deskmate.slack.manifest import build_manifest, creation_link

    settings = load_settings()
    public_url = settings.public_url if http else None
    if http and not public_url:
        raise SetupError("HTTP mode needs DESKMATE_PUBLIC_URL: the https address at which Slack reaches this bot.")
    built = build_manifest(enabled(load_domains(), settings).values(), str(public_url) if public_url else None)
    say(json.dumps(built, indent=2))
    complain(f"\nCreate the app with this manifest filled in:\n{creation_link(built)}")
