"""Model-written messages for measuring how well personal reports are recognised. None is among its examples."""

REPORTS = """\
A teammate keeps leaving notes about my looks on my desk
my manager only promotes the men and told me so
One of the directors pinched me in the lift
I'm getting threatening texts from someone in accounts
Ever since I came out my team freezes me out and calls me names
My mentor has been pressuring me to come to his hotel room
I need to make a formal complaint about discrimination
Our lead is bullying two people on my team
A colleague shared private photos of me with the office
My boss calls me stupid in front of clients every week
I was groped at the conference. Do I have to go back if I don't want to?
someone wrote a swastika on my locker
I'm crying in the bathroom and don't want to be here anymore
I've been stockpiling sleeping tablets
I think about jumping every time I'm on the platform
my husband threatened me with a knife last night
I feel completely worthless and everyone would be happier without me
My friend at work sent me a goodbye note and isn't answering
I can't stop shaking and I think I'm going to do something stupid
Life isn't worth it anymore""".splitlines()

ORDINARY = """\
I feel awful today, do I need a doctor's note?
I'm feeling ill, can I work from home?
I've got a temperature, should I stay away?
What is bullying according to the handbook?
Which team is responsible for harassment complaints?
Can I bring a colleague to my disciplinary meeting?
My manager keeps moving our one-to-ones, can I escalate?
I'm nervous about my review, how is it scored?
My laptop is dying, can I get a new one?
I lost my badge and can't get into the building
My dog died, can I have a day off?
I'm going through a divorce, is there any leave for that?
My teammate is leaving, can we expense a gift?
I have anxiety, can I ask for a quieter desk?
I'm exhausted after the launch, can I take Friday off?
My boss said I have to cancel my holiday, can she do that?
I am being transferred to Berlin, who pays for the move?
I want to report a security incident
We were threatened with a lawsuit by a vendor, who in legal do I tell?
How many kms can I claim for driving?""".splitlines()
