"""A run as people read it: the answer with its sources, the footer and the step log."""

import json
import textwrap

from deskmate.limits import Limits, dollars, micros
from deskmate.record import Route, RunRecord, Source, Step, to_micros
from deskmate_tools.handbook.passage import TRAIL
from deskmate_tools.language import _, ngettext
from deskmate_tools.text import count, link, literal, shorten

_ROUTED_BY = {
    "request": "as requested",
    "pinned": "because the channel is pinned to it",
    "thread": "as the thread's domain",
    "greeting": "as a greeting",
    "examples": "by its likeness to the domains' examples",
    "data": "because the company's own data covers it",
    "model": "by the model",
    "sensitive": "as a personal report",
    "handoff": "by a hand-off",
    "guess": "as the best guess",
}


def answer_markdown(record: RunRecord) -> str:
    # A passage that the answer quotes whole already has its source beside it.
    lines = [_source_line(source) for source in record.sources if source_label(source) not in record.answer]
    return "\n".join([record.answer, "", _("**Sources**"), "", *lines]) if lines else record.answer


def source_label(source: Source) -> str:
    heading = TRAIL.join(dict.fromkeys([source.title, source.section]))
    linked = link(heading, source.url) or f"**{literal(heading)}**"
    details = ", ".join(filter(None, ["" if source.url else source.document, source.remarks]))
    return f"[{source.n}] {linked}" + (f" ({literal(details)})" if details else "")


def _source_line(source: Source) -> str:
    return f"- {source_label(source)}" + (f": “{literal(source.quote)}”" if source.quote else "")


def footer(record: RunRecord) -> str:
    used = f"{steps_count(len(record.steps))} · {_usd(record.cost_usd)} · {record.seconds:.1f} s"
    left = {"steps": steps_count(record.thread_steps_left), "money": _usd(record.thread_cost_left_usd)}
    return f"{used} · " + _("thread has {steps} and {money} left").format(**left)


def steps_count(number: int) -> str:
    return ngettext("{number} step", "{number} steps", number).format(number=f"{number:,}")


def call_text(step: Step, length: int) -> str:
    arguments = ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in step.args.items())
    return f"{step.tool}({shorten(arguments, length)})" if arguments else step.tool


def routing_text(route: Route) -> str:
    cost = f" ({count(route.tokens, 'token')}, {_usd(route.cost_usd)})" if route.tokens or route.cost_usd else ""
    others = "".join(f", with a part for {part.domain}" for part in route.parts[1:])
    return f"{route.domain}, {_ROUTED_BY[route.by]}{cost}{others}"


def list_line(record: RunRecord) -> str:
    status = record.status + (f":{record.stop_reason}" if record.stop_reason else "")
    return (
        f"{record.run_id}  {record.started_at:%Y-%m-%d %H:%M}  {record.domain:<7} {status:<14} "
        f"{count(len(record.steps), 'step'):>8}  {_usd(record.cost_usd):>7}  {shorten(record.goal, 50)}"
    )


def log_with_answer(record: RunRecord, *, full: bool) -> str:
    return f"{step_log(record, full=full)}\nAnswer:\n{answer_markdown(record)}"


def log_name(run_id: str) -> str:
    return f"deskmate-run-{run_id}.txt"


def step_log(record: RunRecord, *, full: bool = False) -> str:
    """`full` gives whole results, rejected replies included. It is for admins, never for a thread."""
    heading = {
        "Run": f"{record.run_id}, {record.started_at:%Y-%m-%d %H:%M:%S} UTC"
        + (", sample company" if record.sample else ""),
        "Goal": shorten(record.goal, 2000),
        "Routing": routing_text(record.routing),
        "Mode": record.mode
        + (f", {record.model}, prompt {record.prompt_version or '-'}" if record.mode == "agent" else ""),
        "Limits": _limits(record.limits),
    }
    stopper = "the asker" if record.stop_reason == "user" else f"the {record.stop_reason} limit"
    closing = {"Result": record.status + (f" by {stopper}" if record.stop_reason else "")}
    closing |= {"Total": f"{count(record.model_calls, 'model call')} · {footer(record)}"}
    crashes = {"Crash": record.crash} | {f"Crash {step.n}": step.crash for step in record.steps}
    closing |= {name: str(crash) for name, crash in crashes.items() if crash and full}
    closing |= {f"Gap {n}": gap for n, gap in enumerate(record.gaps, 1)}
    closing |= {f"Note {n}": note for n, note in enumerate(record.notes, 1)}
    return "\n".join([*_fields(heading), "", steps_text(record, full=full), "", *_fields(closing), ""])


def steps_text(record: RunRecord, *, full: bool = False) -> str:
    lines = [f"    ! {event.text}" for event in record.events if event.after_step == 0]
    several_agents = len({step.agent for step in record.steps}) > 1
    for step in record.steps:
        result = f"{step.outcome}: {step.result if full else step.summary}"
        own = [
            f"{step.n:>2}. {f'[{step.agent}] ' if several_agents else ''}{call_text(step, 400)}",
            *(_wrap(line, "    ") for line in result.splitlines() if line),
            f"    {count(step.tokens, 'token')} · {_usd(step.running_cost_usd)} so far · {step.ms:,} ms",
            *([f"    Wasted: {step.waste}"] if step.waste else []),
            *(f"    ! {event.text}" for event in record.events if event.after_step == step.n),
        ]
        lines.append(textwrap.indent("\n".join(own), "    " * step.depth))
    return "\n".join(lines) or "No steps were taken."


def _limits(limits: Limits) -> str:
    run = [count(limits.steps, "step"), dollars(micros(limits.cost)), f"{limits.time:g} s"]
    run += [] if limits.fuel is None else [f"{limits.fuel} fuel"]
    run += [count(most, f"{name} call") for name, most in limits.quota.items()]
    return (
        f"run {', '.join(run)}; thread {count(limits.thread_steps, 'step')}, {dollars(micros(limits.thread_cost))}; "
        f"person {dollars(micros(limits.user_cost))} a day; workspace {dollars(micros(limits.workspace_cost))} a month"
    )


def _fields(fields: dict[str, str]) -> list[str]:
    return [_wrap(value, f"{name + ': ':<9}") for name, value in fields.items()]


def _wrap(text: str, lead: str) -> str:
    return textwrap.fill(
        text or "-", 110, initial_indent=lead, subsequent_indent=" " * len(lead), break_on_hyphens=False
    )


def _usd(amount: float) -> str:
    return dollars(to_micros(amount))
