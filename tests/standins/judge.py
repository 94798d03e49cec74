"""The stand-in model's judge. It passes the exam and finds every line supported, unless a test says otherwise:

model.judge.rejects = ["Contractors"]        # each reply line that holds one of these is unsupported
model.judge.fit = False                      # it fails the exam
model.judge.script(then=Reply(status=500))   # its calls fail, once it has passed the exam
model.judge.script(None, then="Fine.")       # it rules once, and then cannot be read
model.judge.exam_reply = Reply(status=500)   # the exam's calls fail
"""

import json
import re
from dataclasses import dataclass, field

from deskmate.checks.exam import PAPERS


def is_judging(request):
    """True of the exam's calls too, and of those that score an evaluation."""
    return "one entry for each R" in request.text or is_about_a_gap(request)


def is_about_a_gap(request):
    return "Reply GENERAL if" in request.text


def ruling(case, rejects=(), no_claim=(), on_topic=True, supported_by=None):
    """Rejects each reply line that holds one of these texts.

    A line's support is the first source line with `supported_by`, or else the one that is most like it.
    """
    sources = {int(number): text for number, text in re.findall(r"^S(\d+) (.*)", case, re.MULTILINE)}
    sentences = []
    for number, line in re.findall(r"^R(\d+) (.*)", case, re.MULTILINE):
        if supported_by is None:
            source = _most_like(line, sources)
        else:
            source = next((key for key, text in sources.items() if supported_by in text), None)
        entry = {"r": int(number), "s": source, "verdict": "supported"}
        if wrong := next((text for text in rejects if text in line), None):
            entry |= {"s": None, "verdict": "unsupported", "why": f"no source says {wrong}"}
        elif any(text in line for text in no_claim):
            entry |= {"s": None, "verdict": "no_claim"}
        sentences.append(entry)
    return json.dumps({"sentences": sentences, "on_topic": on_topic})


def _most_like(line, sources):
    """None unless it has half of the line's words."""
    words = set(re.findall(r"\w+", re.sub(r"\[\d+\]", "", line).lower()))
    shared = {key: len(words & set(re.findall(r"\w+", text.lower()))) for key, text in sources.items()}
    return max((key for key in shared if 2 * shared[key] >= len(words)), key=shared.get, default=None)


@dataclass
class Judge:
    fit: bool = True
    rejects: list = field(default_factory=list)
    no_claim: list = field(default_factory=list)
    on_topic: bool = True
    supported_by: str | None = None
    exam_reply: object = None
    """In place of its answers to the exam: a reply, or a function of the request."""
    exams: list = field(default_factory=list)
    """The exam's requests."""
    requests: list = field(default_factory=list)
    """Those to judge a reply."""

    def __post_init__(self):
        self.script()

    def script(self, *replies, then=None):
        """As the model's, for the requests to judge a reply. None stands for its own ruling."""
        self._script, self._forever = list(replies), then

    def __call__(self, request):
        if paper := next((paper for paper in PAPERS if paper.prompt.case == request.last), None):
            self.exams.append(request)
            false = [line.partition(" [")[0] for line, true in paper.lines.items() if not true and self.fit]
            scripted = self.exam_reply(request) if callable(self.exam_reply) else self.exam_reply
            return scripted or ruling(request.last, rejects=false, on_topic=paper.on_topic)
        self.requests.append(request)
        scripted = self._script.pop(0) if self._script else self._forever
        scripted = scripted(request) if callable(scripted) else scripted
        if is_about_a_gap(request):
            return scripted or ("PERSONAL" if any(text in request.last for text in self.rejects) else "GENERAL")
        return scripted or ruling(request.last, self.rejects, self.no_claim, self.on_topic, self.supported_by)
