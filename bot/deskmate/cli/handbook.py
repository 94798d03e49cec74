"""`deskmate handbook`: keeps and searches the index."""

from pathlib import Path
from typing import Annotated

import typer

from deskmate.cli.console import JsonFlag, complain, inputs, progress_bar, say, say_json
from deskmate.errors import SetupError

commands = typer.Typer(help="Add to the handbook and search it.", no_args_is_help=True)


@commands.command()
def add(
    paths: Annotated[list[Path], typer.Argument(help="Markdown or text files, or folders of them.")],
) -> None:
    """Index files and folders. Adding one again picks up what was changed or deleted."""
    from deskmate.app import configured_embedder
    from deskmate.settings import load_settings
    from deskmate.store.database import open_database
    from deskmate_tools.errors import ToolError
    from deskmate_tools.handbook import StoredHandbook
    from deskmate_tools.text import count, shorten

    if missing := [str(path) for path in paths if not path.exists()]:
        raise SetupError(f"Nothing was added, because this does not exist: {', '.join(missing)}")
    settings = load_settings()
    all_read = True
    with open_database(settings) as engine:
        handbook = StoredHandbook(engine, configured_embedder(settings))
        for path in paths:
            try:
                with progress_bar(f"Indexing {path.resolve().name}") as progress:
                    done = handbook.add(path, progress)
            except ToolError as error:
                complain(str(error))
                all_read = False
                continue
            say(
                f"{path}: {len(done.added)} added, {len(done.changed)} changed, {len(done.removed)} removed, "
                f"{len(done.unchanged)} unchanged."
            )
            for label, names in (("Not a type that I read", done.skipped), ("No text", done.empty)):
                if names:
                    complain(f"{label} ({len(names)}): {shorten(', '.join(names), 400)}")
            for name, cause in done.failed.items():
                complain(f"{name} was not indexed: {cause}.")
                all_read = False
        say(f"The handbook has {count(handbook.document_count(), 'document')}.")
    if not all_read:
        raise typer.Exit(1)


@commands.command()
def search(
    query: Annotated[str, typer.Argument(help="The query, or - for one a line on standard input.")],
    limit: Annotated[int, typer.Option(min=1, help="How many passages to show.")] = 10,
    as_json: JsonFlag = False,
) -> None:
    """Show the passages that match best. No model is called."""
    from deskmate.app import open_handbook
    from deskmate.settings import load_settings

    with (
        open_handbook(load_settings()) as (handbook, sample),
        progress_bar("Embedding the handbook") as progress,
    ):
        index = handbook.index(progress)
    if sample:
        complain("Searching the sample company's handbook. Add yours with `deskmate handbook add PATH`.")
    for text in inputs(query):
        hits = index.search(text, limit)
        if as_json or query == "-":
            passages = [hit.passage.model_dump(exclude={"links"}) | {"score": round(hit.score, 4)} for hit in hits]
            say_json({"query": text, "passages": passages})
            continue
        for rank, hit in enumerate(hits, 1):
            say(f"{rank}. {hit.passage.heading} ({hit.passage.document}, score {hit.score:.2f})\n{hit.passage.text}\n")
        if not hits:
            say("No passage matches.")
