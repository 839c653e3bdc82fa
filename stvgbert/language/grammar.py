"""The word classes that tell where a noun phrase begins and ends."""

import re

from stvgbert.language.vocabulary import COLOUR_OF, NUMBERS, word_set

DETERMINERS = word_set("a an the this these those another some each every his her its their my our")
PREPOSITIONS = word_set(
    """in on at by to of for from with without into onto out off over under above below beneath
    underneath behind beside besides between among near next toward towards through across along
    around past against inside outside up down about after before during upon via like"""
)
AUXILIARIES = word_set("is are was were be been being does do did has have had can will")
QUESTION_WORDS = word_set("who whom what which where whose")
CLAUSE_BREAKS = word_set(", . ; : ! ? then while when as but until")
FUNCTION_WORDS = (
    DETERMINERS
    | PREPOSITIONS
    | AUXILIARIES
    | QUESTION_WORDS
    | CLAUSE_BREAKS
    | word_set(
        """and or that there here 's he she it they him them himself herself i me you we us
        not no all also just still
        again away back forward forwards backward backwards ahead aside together alone
        outdoors indoors upstairs downstairs slowly quickly suddenly entirely mostly very"""
    )
)
ADJECTIVES = (
    frozenset(COLOUR_OF)
    | frozenset(NUMBERS)
    | word_set(
        """light dark pale bright deep big small large little tiny huge tall short long thin fat
        slim old young elderly older younger taller shorter bigger smaller biggest smallest largest
        bald curly straight fluffy furry plaid floral wooden other first second third last left
        right leftmost rightmost middle front opposite nearest closest asleep awake unconscious
        few several many"""
    )
)
NOUNS_IN_ING = word_set(
    """thing something anything building ceiling railing clothing painting ring earring string swing
    wing sling king spring duckling pudding evening morning awning"""
)
_COMPOUNDS = {
    "shopping": "bag cart trolley basket centre center mall",
    "parking": "lot space garage meter sign",
    "walking": "stick frame",
    "washing": "machine",
    "vending": "machine",
    "swimming": "pool",
    "fishing": "rod boat",
    "living": "room",
    "waiting": "room",
    "steering": "wheel",
}
_VERBS = word_set(
    """appear approach arrive ask beat begin bend bite blow bounce bow bring call carry catch chase
    clap climb close come continue cover crawl cross crouch cry cut dance disappear drag draw dress
    drift drink drive drop eat embrace emerge enter exit face fall feed find fly fold follow get
    give glance go grab graze halt hand hang head help hit hold hop hug jog jump keep kick kiss
    kneel knock land laugh lay lead lean leap leave lie lift listen look lower make move nod open
    park pass pat pause pick place play point pour press pull push put raise reach read release
    remove rest return ride rise roll rub run sail say shake shout show sing sit skate ski sleep
    slide smile smoke speak spin squat stand stare start stay step stoop stop stretch stroll swim
    take talk throw touch travel try turn twist use wait walk watch wave wear wipe write
    bark burn collapse crash faint fight hide punch reverse shoot slip speed steal stumble trip
    swing tumble"""
)
INTRANSITIVE = word_set(
    """approach arrive bark bounce burn crash crawl dance drift fall fly graze hop jump land lie
    move pass reverse roll run sit sleep speed spin stand stop swim turn wait walk"""
)
"""Verbs that describe the noun after them: in "falling tree", it is the tree that falls."""
_IRREGULAR_PAST = {
    "bent": "bend", "came": "come", "drove": "drive", "fell": "fall", "flew": "fly", "gave": "give",
    "got": "get", "held": "hold", "knelt": "kneel", "ran": "run", "rode": "ride", "said": "say",
    "sat": "sit", "shook": "shake", "spoke": "speak", "stood": "stand", "swam": "swim",
    "threw": "throw", "took": "take", "went": "go", "wore": "wear",
    "ate": "eat", "broke": "break", "brought": "bring", "caught": "catch", "drank": "drink",
    "fallen": "fall", "fought": "fight", "hid": "hide", "slept": "sleep", "slid": "slide",
    "stole": "steal", "swept": "sweep", "swung": "swing", "thrown": "throw", "taken": "take",
}  # fmt: skip


def _forms(verb: str) -> list[str]:
    """Every spelling that the regular rules could give; the wrong ones never occur."""
    stems = [verb, verb.removesuffix("e"), verb + verb[-1], verb[:-1] + "i", verb[:-2] + "y"]
    return [verb, verb + "s", *(stem + end for stem in stems for end in ("es", "ed", "ing"))]


VERB_OF = {form: verb for verb in sorted(_VERBS) for form in _forms(verb)} | _IRREGULAR_PAST
"""Common verbs by their forms. Others are known by their ending and their place."""


def ing_form(verb: str) -> str:
    """By the rules of spelling, so that it works for verbs that are not listed."""
    verb = _IRREGULAR_PAST.get(verb, verb)
    if verb not in _VERBS:
        if re.search(r"[aeiouy].*ing$", verb):
            return verb
        if verb.endswith("ed") and not verb.endswith("eed"):
            return re.sub(r"(?<!sk)i$", "y", verb[:-2]) + "ing"
        verb = re.sub(r"(?<=..)ies$", "y", verb)
        verb = re.sub(r"(?:(?<=ss|sh|ch|zz)|(?<=[xo]))es$|(?<!s)s$", "", verb)
    if re.fullmatch(r"(?:[^aeiou]*|s?qu|beg)[aeiou][^aeiouwxy]", verb):
        return verb + verb[-1] + "ing"
    return re.sub(r"(?<![eoy])e$", "", re.sub(r"ie$", "y", verb)) + "ing"


def third_person(verb: str) -> str:
    if re.search(r"[^aeiou]y$", verb):
        return verb[:-1] + "ies"
    return (
        "has" if verb == "have" else verb + ("es" if re.search("(?:[sxzo]|[cs]h)$", verb) else "s")
    )


def is_compound(word: str, following: str) -> bool:
    """Whether an -ing word and the next name one thing, so that the first is no verb."""
    return following.removesuffix("s") in _COMPOUNDS.get(word, "").split()


def is_adjective(word: str) -> bool:
    made_from_noun = word.endswith("ed") and len(word) > 5 and word not in VERB_OF
    return word in ADJECTIVES or made_from_noun
