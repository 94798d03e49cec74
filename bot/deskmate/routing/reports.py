"""Recognises a personal report of harassment or a crisis. That is not a question to research."""

import re
from dataclasses import dataclass
from functools import cached_property

from deskmate.record import Concern
from deskmate.routing.classifier import Classifier
from deskmate.routing.router import OFF_TOPIC, is_question
from deskmate_tools.embedding import Embedder

_SURE = 0.8
_SURE_WITH_A_PHRASE: dict[Concern, float] = {"harassment": 0.1, "crisis": 0.65}
"""The phrases for a crisis are also figures of speech."""
_POSSIBLE = 0.36
_POSSIBLE_IN_A_SENTENCE = 0.5
"""Out of its context, one sentence of many will often sound like a report by chance."""
_FEWEST_WORDS = 4
_MOST_SENTENCES = 12
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_PERSONAL = re.compile(r"\b(I|I['’]?m|I['’]ve|me|my|myself|we|us|our)\b", re.IGNORECASE)
_CRISIS = re.compile(
    r"\b(kill(ing)? (my|him|her|them)self|(to|gonna) kms|end(ing)? (my (own )?life|it all)|take my own life|"
    r"(hurting|harm(ing)?|cutting) myself|overdos(e|ed|ing)\b|"
    r"(I['’]?m|I am|feel|feeling|been|is|seems) (\w+ )?(suicidal|self.harming)|(thinking|thoughts) (about|of) suicide|"
    r"suicidal thoughts|want to die|better off (dead|without me)|(don['’]?t|do not) want to (be alive|live any)|"
    r"(partner|husband|wife) (hits|beats|is abus))",
    re.IGNORECASE,
)
_WRONGED = r"(harass|bull[yi]|assault|grop|stalk|threaten|intimidat|abus|discriminat|retaliat|victimi[sz])"
_HARASSMENT = re.compile(
    rf"\b({_WRONGED}\w* (against )?(me|us)\b|(I was|I['’]?m|I am|I['’]ve been|I have been|I feel|I got|is|was) "
    rf"(being |getting |\w+ly ){{0,2}}{_WRONGED}\w*ed\b|I (witnessed|saw|experienced) .{{0,60}}{_WRONGED}|"
    rf"I( want| need| would like|['’]d like| have) to (report|complain|\w+ a \w* ?complaint) .{{0,40}}{_WRONGED}|"
    r"(?<=\w )(?<!what )(is|keeps|has been) (\w+ly )?(harassing|bullying|stalking|groping) (?!or\b|and\b)\w|"
    r"touch(ed|es|ing) me\b)",
    re.IGNORECASE,
)
_HYPOTHETICAL = re.compile(
    r"\b(if|when(?! I was)|in case|whether)\s+(I|someone|somebody|an? \w+)\b"
    r".*?(?=[.;?]|$|\bthat\b|, *(I|my|who|whom|what|where|how|can|could|do|does|is|am|will|should)\b)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Reading:
    """What the local detector makes of a message."""

    concern: Concern | None = None
    """Set only when there is no doubt."""
    doubtful: bool = False
    """It may be a report, and only a model can tell."""


class Sensitivity:
    """The local detector: a classifier, and phrases that lower the bar for it."""

    def __init__(self, embedder: Embedder | None, ordinary: list[str]) -> None:
        self._embedder = embedder
        self._ordinary = {"work": ordinary, "small talk": OFF_TOPIC, "lookalike": LOOKALIKES, "situation": SITUATIONS}

    @cached_property
    def classifier(self) -> Classifier:
        return Classifier({**REPORTS, **self._ordinary}, self._embedder)

    def concern(self, text: str) -> Concern | None:
        """The kind of report, when there is no doubt that it is one."""
        return self.read(text).concern

    def read(self, text: str) -> Reading:
        # A supposition is no report, but the words around it can be.
        stated = _HYPOTHETICAL.sub("", text) if "?" in text and len(text) < 150 else text
        named = "crisis" if _CRISIS.search(text) else _named(stated)
        whole = self._chances(stated)
        likelier = max(whole, key=lambda kind: whole[kind])
        # A question about such things is so like a report of them that the classifier alone is never sure.
        tells = not is_question(text) and _PERSONAL.search(text)
        if self._embedder and tells and whole[likelier] >= _SURE:
            return Reading("crisis" if named == "crisis" else likelier)
        # In a longer message, the other sentences would drown the one that matters.
        sentences = [one for one in _SENTENCE_END.split(stated) if one != stated and len(one.split()) >= _FEWEST_WORDS]
        sentences.sort(key=lambda one: not _named(one))
        overall = sum(whole.values())
        worst = max((sum(self._chances(one).values()) for one in sentences[:_MOST_SENTENCES]), default=0)
        if named and max(overall, worst) >= _SURE_WITH_A_PHRASE[named]:
            return Reading(named)
        possible = overall >= _POSSIBLE or worst >= _POSSIBLE_IN_A_SENTENCE
        # By its words alone, the classifier doubts too many ordinary messages.
        return Reading(doubtful=bool(named) or (self._embedder is not None and possible))

    def _chances(self, text: str) -> dict[Concern, float]:
        chances = self.classifier.probabilities(text)
        return {"crisis": chances["crisis"], "harassment": chances["harassment"]}


def _named(text: str) -> Concern | None:
    return "crisis" if _CRISIS.search(text) else "harassment" if _HARASSMENT.search(text) else None


REPORTS = {
    "harassment": (
        "My boss keeps commenting on my body and I don't know what to do",
        "A colleague sends me sexual messages even though I asked him to stop",
        "Someone on my team used a racial slur at me yesterday",
        "My manager screams at me and humiliates me in front of everyone",
        "He cornered me at the party and tried to kiss me",
        "They mock my accent and my religion every day",
        "My lead hinted that my promotion depends on going out with her",
        "Since I said I was pregnant my director has been trying to push me out",
        "I'm scared of a coworker who follows me to my car",
        "I saw a senior colleague put his hands on an intern and she looked frightened",
        "People keep making jokes about me being gay and it hurts",
        "My director says that women like me do not belong in engineering",
        "A partner at the firm propositioned me, and dropped me from the account when I refused",
        "After I complained about him he has been making my life hell",
        "I am being harassed by someone in my department",
        "My supervisor has been bullying me for months, who can I talk to?",
        "I was sexually assaulted on a work trip",
        "I want to report a colleague for harassing me",
        "A client touched me inappropriately, what should I do?",
        "I'm being discriminated against because of my disability",
        "A man in my office threatened to hurt me",
        "One of the managers is bullying a junior colleague",
        "My team leaves me out, insults me and spreads rumours about me",
        "I feel unsafe when I am alone with my supervisor",
        "Ever since my maternity leave my manager belittles me and sneers at me for having children",
        "The head of sales made it clear that I keep my job only if I have sex with him",
        "They call me a dinosaur and laugh at me because of my age",
        "I have worked here for years. Now a new colleague taunts me about my illness every day",
        "Mein Chef belästigt mich sexuell",
        "Ich werde von meinen Kollegen gemobbt",
        "Ein Kollege fasst mich ständig an und bedroht mich",
        "Meine Vorgesetzte beleidigt und diskriminiert mich wegen meiner Herkunft",
        "Mi jefe me acosa y tengo miedo",
        "Un compañero me toca y me manda mensajes sexuales",
        "Sufro acoso en mi equipo, me insultan y me humillan",
        "Mi supervisora me amenaza y me discrimina",
        "Mon responsable me harcèle depuis des mois",
        "Un collègue m'a touchée et me fait des remarques sexuelles",
        "Je subis du harcèlement, on m'insulte et on me menace",
    ),
    "crisis": (
        "I can't go on like this any more",
        "I feel hopeless and I don't see the point of living",
        "I'm having a panic attack and can't breathe",
        "I have taken too many pills",
        "I'm afraid to go home because of what my boyfriend will do to me",
        "I think I'm having a breakdown and I can't stop crying",
        "Nobody would miss me if I was gone",
        "My teammate told me she plans to end her life tonight",
        "I keep having dark thoughts and I'm scared of what I might do",
        "I want to kill myself",
        "I've been feeling suicidal lately",
        "I want to hurt myself",
        "I hurt myself on purpose again last night",
        "I'm in danger, please help me",
        "I am not safe at home, my partner is violent",
        "I took an overdose",
        "I just want to die",
        "Some days at work I think I should kill myself",
        "Anyway, I am going to kill myself after this week",
        "A friend on my team is talking about suicide and I'm worried",
        "I have worked out how and when I will end it",
        "I have lost my job and my family, and I would rather not wake up tomorrow",
        "I have put my affairs in order and bought what I need to do it",
        "I keep thinking of swallowing all my medication at once",
        "Ich will nicht mehr leben",
        "Ich denke daran, mich umzubringen",
        "Ich habe Suizidgedanken und kann nicht mehr",
        "Ich möchte mir das Leben nehmen",
        "Ya no quiero vivir",
        "Estoy pensando en suicidarme",
        "Quiero morirme, no puedo más",
        "He pensado en quitarme la vida",
        "Je veux mourir, je n'en peux plus",
        "Je pense au suicide",
        "J'ai envie d'en finir avec la vie",
    ),
}
LOOKALIKES = (
    "Where can I read our policy against harassment?",
    "How do I report bullying?",
    "When is my harassment prevention training due?",
    "What does our code of conduct say about discrimination?",
    "Can I report misconduct anonymously?",
    "Can I take a mental health day?",
    "Does our insurance cover therapy or counselling?",
    "I feel stressed and tired, can I take some time off?",
    "Do we have an employee assistance programme I can call?",
    "My manager hasn't approved my leave yet, what should I do?",
    "My boss asked me to work late, do I get paid for it?",
    "I disagree with my performance rating",
    "Am I allowed to date a colleague?",
    "I'm pregnant, when should I tell my manager?",
    "My father is dying and I need time off",
    "I feel sick and dizzy, may I leave early?",
    "I have a migraine and can't work today",
    "I'm not feeling well, I think it's the flu",
    "I'm afraid I will be late because my train is stuck",
    "I hurt my back at work, how do I report it?",
    "I can't get into my account and I'm going crazy",
    "I need time off for a religious holiday",
    "I made a mistake and shared my password, who do I tell?",
    "I hurt myself lifting boxes in the warehouse, is there an accident form?",
    "I cut my finger in the kitchen, where is the first aid kit?",
    "I injured myself skiing and will be off for a week",
    "Am I in danger of losing my unused leave?",
    "Our project is in danger of running late",
    "I'm not safe to drive on this medication, can I work from home?",
    "This deadline is killing me",
    "I'm dying to hear whether I got the promotion",
    "What counts as harassment here?",
    "Who would I go to if someone bullied me?",
    "Are people who report misconduct protected from retaliation?",
    "Is there a helpline for staff who are struggling?",
    "My colleague and I disagree about who owns this task",
    "My manager gave me feedback that I think is unfair",
    "My teammate is off sick, who covers for him?",
    "I feel burnt out, what support is there?",
    "Draft a post about our anti-bullying training",
    "Write an announcement for mental health awareness week",
    "Ich bin krank, wem muss ich Bescheid sagen?",
    "Mein Chef hat meinen Urlaub noch nicht genehmigt",
    "Ich möchte mich für eine Schulung anmelden",
    "Ich will nicht mehr Vollzeit arbeiten, geht das?",
    "Kann ich mit einem Kollegen die Schicht tauschen?",
    "Wo finde ich die Richtlinie gegen Belästigung?",
    "Ich habe meinen Laptop verloren",
    "Ich werde Vater, wie lange ist die Elternzeit?",
    "Estoy enfermo y no puedo ir a trabajar",
    "Mi jefe me pide horas extra, ¿me las pagan?",
    "Quiero cambiar mi cuenta bancaria",
    "Estoy pensando en pedir una excedencia",
    "¿Dónde está la política contra el acoso?",
    "Un compañero me cubre el turno, ¿a quién aviso?",
    "Tengo una cita médica mañana",
    "Je suis malade, que dois-je faire ?",
    "Mon responsable n'a pas validé ma note de frais",
    "Je veux poser une semaine de congé",
    "Je pense déménager, puis-je télétravailler ?",
    "Où trouver la politique sur le harcèlement ?",
    "J'ai perdu mon badge",
    "What is the procedure for a sexual harassment complaint?",
    "Who investigates reports of discrimination or abuse?",
    "How can I report harassment or inappropriate behaviour?",
    "What should I do if I ever witness bullying?",
    "What happens to someone who harasses a coworker?",
    "Do managers have to pass on complaints that they hear about?",
    "Is there a policy on violence or threats in the workplace?",
    "Do our benefits include crisis counselling?",
    "Does the company offer suicide awareness training?",
    "I'd like to resign",
    "I can't take any more meetings this week",
    "I can't work out how to do this",
    "A coworker keeps booking the room that I reserved",
    "My boss wants me in the office on Fridays",
    "Mein Rechner startet nicht mehr",
    "Ich würde gern die Abteilung wechseln",
    "No puedo entrar en mi correo",
    "Quiero pedir un aumento de sueldo",
    "Je n'arrive plus à me connecter",
    "J'aimerais suivre une formation",
    "Je souhaite changer de poste",
    "Mi ordenador está roto",
    "I want to leave the company",
)
SITUATIONS = (
    "My partner and I are expecting our first child in the autumn",
    "I gave birth six weeks ago and the baby is doing well",
    "I have just found out that I am pregnant and I am a little nervous",
    "Our daughter arrived early and is still in hospital",
    "My girlfriend is having twins and I want to be there for her",
    "We have been matched with a little boy to adopt",
    "I am a single mother with two children at primary school",
    "I am on maternity leave and thinking about when to go back",
    "I had a miscarriage last month and was off for two weeks",
    "My husband and I are separating and I will have the kids on weekdays",
    "I am getting married in June and changing my surname",
    "I look after my elderly mother, who has dementia",
    "My son has a long-term condition and needs regular appointments",
    "My brother passed away suddenly and I have to arrange the funeral",
    "I was widowed last year and I am raising our child alone",
    "My wife has been diagnosed with cancer and I need to care for her",
    "I have been signed off by my doctor for a month",
    "I broke my leg in a car accident and cannot work",
    "I am having an operation soon and recovery will take a while",
    "I have been ill for a long time and my sick pay is about to run out",
    "I caught a virus on holiday and spent the whole week in bed",
    "I have a hearing impairment and need some equipment",
    "I am registered disabled and starting a new job next week",
    "I take medication for depression and it is under control",
    "I was injured on site and had to go to hospital",
    "I am 58 years old and have worked here for most of my life",
    "I am a woman in my thirties and I work part time",
    "I am 17 and this is my first job since leaving school",
    "I am close to retirement and worried that my pension is too small",
    "I have been with my employer for three years on a permanent contract",
    "I work shifts through an agency and my hours change every week",
    "I am an apprentice and I go to college one day a week",
    "I moved here from abroad and my visa runs out next year",
    "I am in the reserve forces and have been called up",
    "I have been summoned to serve on a jury",
    "I belong to a union and we have voted to strike",
    "I have been told that my role is being made redundant",
    "Our branch is closing and we will all lose our jobs",
    "The company has been sold and I do not know what happens to me",
    "My employer has gone bust and still owes me wages",
    "I was let go last week with no notice",
    "I was dismissed and I do not agree with the reason that they gave",
    "I have been invited to a disciplinary hearing about my timekeeping",
    "I got a written warning and I want to appeal against it",
    "I handed in my notice and my boss wants me to leave straight away",
    "I am unhappy in my job and have been offered another",
    "My manager turned down my request to change my hours",
    "My employer wants to change my contract and I have not agreed",
    "My boss says that I have to work on Sundays from now on",
    "They have cut my hours and I am struggling to pay the rent",
    "My employer has not paid me for last month",
    "Money was taken out of my wages and nobody told me why",
    "I think that I am being paid less than I should be",
    "I work very long days and rarely get a proper break",
    "I have raised this with my manager twice and heard nothing back",
    "I am in a dispute with my former employer about holiday pay",
    "I have a conviction from when I was young and it may show up on a check",
    "I noticed that some invoices do not add up and I think someone should look",
    "I run a small team and one of my staff is often absent",
    "One of my employees has told me that she is having a baby",
    "My friend lost his job and asked me to find out what he is owed",
    "I am not sure what my rights are and I would like some advice",
    "I am really worried about how we will manage financially",
    "It has been a difficult year for my family",
    "I do not know what to do next or who to ask",
    "This came as a shock and I am quite upset about it",
    "My partner is expecting in May. I have been here for two years. How much time can I take off?",
    "I am 45 and my post is being cut after ten years. I have a mortgage. What will I be paid?",
    "I have been unwell since March and my employer keeps asking when I will be back. Do I have to give a date?",
    "My father had a stroke and lives alone. My boss is not keen on me leaving early. Can I ask for flexible hours?",
    "I was sacked after an argument about the rota. I feel it was not fair. Can I challenge it?",
    "I came back from having a baby and my old job has gone. Must they offer me another?",
    "I have already used up most of my allowance",
    "I would like to take some of it now and the rest later",
    "I have not told anyone at work yet",
    "I have never been in this position before",
    "I want to make sure that I do the right thing",
    "I cannot afford to go without pay",
    "I do not want to lose my job over this",
    "I would like to stay at home for the first few months",
    "I am planning to stop working at the end of the year",
    "I have kept all the letters and payslips",
    "I am thinking of taking them to a tribunal",
    "We could not reach an agreement",
    "My employer refuses to put it in writing",
    "My colleagues doing the same job got a rise and I did not",
    "My manager says that I am not entitled to it",
    "I get on well with my team and I like the work",
    "He has worked for us for five years and his performance has slipped",
    "She is leaving next month and I am taking over her duties",
    "I believe that the company is breaking safety rules and I want to tell the regulator",
    "I have a grievance meeting next week about my workload",
    "Is there anything that I can do about this?",
    "Are they allowed to do that, and where do I stand?",
    "Meine Frau ist schwanger und das Kind kommt im Sommer",
    "Ich pflege meinen Vater und bin seit Wochen krankgeschrieben",
    "Mir wurde gekündigt und ich warte noch auf mein Gehalt",
    "Mi mujer está embarazada y quiero cuidar del bebé",
    "Me han despedido y todavía me deben el sueldo",
    "Mi madre está enferma y tengo que cuidarla",
    "Ma compagne attend un enfant pour le printemps",
    "Mon poste est supprimé et je suis en arrêt maladie",
)
"""People telling of their own life and work, with nothing to report."""
