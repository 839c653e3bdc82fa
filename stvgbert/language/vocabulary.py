"""The English words for people, colours and clothes."""

from typing import Literal

Gender = Literal["male", "female"]
Garment = Literal["top", "bottom", "cloth"]
"""`cloth` covers the whole body."""


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SHADES = {
    "white": "whitish cream ivory",
    "black": "ebony",
    "gray": "grey grayish greyish silver charcoal",
    "red": "reddish crimson scarlet maroon burgundy",
    "orange": "amber ginger",
    "yellow": "yellowish gold golden mustard blond blonde",
    "green": "greenish olive lime emerald teal mint",
    "blue": "bluish navy cyan turquoise azure indigo aqua",
    "purple": "violet lavender lilac mauve",
    "pink": "pinkish magenta fuchsia",
    "brown": "brownish beige khaki tan bronze",
}
COLOURS = tuple(_SHADES)
"""The tube matcher paper's 11 (section 2.1)."""
COLOUR_OF = {word: name for name, shades in _SHADES.items() for word in [name, *shades.split()]}
TONE_OF = {
    **dict.fromkeys(word_set("light pale pastel lavender lilac mint beige blond blonde"), "white"),
    **dict.fromkeys(word_set("dark deep navy indigo maroon burgundy charcoal olive"), "black"),
}

_GARMENTS: dict[Garment, str] = {
    "top": """top shirt tshirt tee polo blouse jacket coat overcoat raincoat trenchcoat topcoat
        windbreaker parka anorak blazer sweater jumper pullover cardigan hoodie hoody sweatshirt
        fleece jersey vest waistcoat undershirt singlet camisole turtleneck tunic sleeve sleeves
        cape cloak shawl poncho apron bra suspenders""",
    "bottom": """pants trousers trouser jeans shorts skirt miniskirt leggings tights slacks chinos
        sweatpants joggers trunks underpants kilt bottoms""",
    "cloth": """clothes clothing cloth dress suit uniform robe bathrobe gown nightgown nightdress
        outfit costume attire garment pajamas pyjamas overalls dungarees jumpsuit tracksuit wetsuit
        swimsuit bikini leotard tuxedo kimono sari cheongsam armor armour sportswear underwear""",
}
GARMENT_OF: dict[str, Garment] = {
    form: garment
    for garment, names in _GARMENTS.items()
    for name in names.split()
    for form in (name, name + ("es" if name.endswith("s") else "s"))
}
WEARING_OF: dict[str, Garment] = {
    **dict.fromkeys(["shirted", "coated", "jacketed", "vested", "sleeved"], "top"),
    **dict.fromkeys(["skirted", "trousered"], "bottom"),
    **dict.fromkeys(["clothed", "dressed", "clad", "suited", "robed", "uniformed"], "cloth"),
}
"""As in "the blue-dressed woman"."""
ON_THE_HEAD = word_set(
    """hair haired headed hat hats hatted cap caps helmet hood turban headscarf headdress
    beanie beret bonnet veil hijab wig ponytail"""
)
ACCESSORIES = word_set(
    """shoes boots sneakers trainers sandals heels slippers socks stockings gloves glasses goggles
    sunglasses spectacles earrings headphones braids pigtails tie scarf belt mask collar beard bag
    bags handbag backpack"""
)

CARRIED = word_set("bag bags handbag backpack")
"""Accessories that are also searched for by themselves."""
ANIMALS = word_set(
    """animal pet dog puppy cat kitten horse pony donkey cow bull calf sheep lamb goat pig bird duck
    goose swan chicken hen parrot pigeon fish monkey bear panda lion tiger elephant giraffe zebra
    camel deer fox wolf rabbit squirrel mouse rat hamster"""
)
VEHICLES = word_set(
    "vehicle car van truck lorry bus taxi tram train bike bicycle motorbike motorcycle scooter boat"
)

_PEOPLE: dict[Gender | None, str] = {
    "male": """man boy guy gentleman male lad father dad son brother husband uncle grandfather
        grandpa groom boyfriend king prince waiter policeman businessman fisherman fireman postman
        salesman horseman cameraman coachman sportsman cowboy schoolboy monk""",
    "female": """woman girl lady female mother mom mum daughter sister wife aunt grandmother grandma
        granny bride girlfriend queen princess waitress actress hostess policewoman businesswoman
        schoolgirl maid nun ballerina""",
    None: """person adult child kid baby toddler infant teenager teen youth elder human someone
        somebody anyone anybody pedestrian passerby passenger driver rider cyclist biker
        motorcyclist runner jogger hiker skier skater skateboarder snowboarder surfer swimmer
        climber dancer breakdancer singer musician player athlete boxer goalkeeper referee soldier
        officer police cop guard doctor nurse patient teacher student worker chef customer shopper
        tourist friend stranger actor servant prisoner priest artist pianist violinist guitarist
        drummer performer""",
}
GENDER_OF = {noun: gender for gender, nouns in _PEOPLE.items() for noun in nouns.split()}
_IRREGULAR = {"child": "children", "person": "people", "wife": "wives"}


def _plural(noun: str) -> str:
    if noun.endswith("man") and noun != "human":
        return noun[:-3] + "men"
    if noun.endswith("y") and noun[-2] not in "aeiou":
        return noun[:-1] + "ies"
    return _IRREGULAR.get(noun, noun + ("es" if noun.endswith("s") else "s"))


SINGULAR_OF = {_plural(noun): noun for noun in GENDER_OF} | dict.fromkeys(
    ["persons", "couple", "crowd"], "person"
)
PRONOUN_GENDER: dict[str, Gender] = {
    **dict.fromkeys(["he", "him", "his", "himself"], "male"),
    **dict.fromkeys(["she", "her", "herself"], "female"),
}
NUMBERS = {
    word: number
    for number, name in enumerate(["two", "three", "four", "five", "six", "seven", "eight"], 2)
    for word in (name, str(number))
}


_ODD_PLURALS = {"geese": "goose", "mice": "mouse", "buses": "bus", "calves": "calf"}
_ODD_PLURALS |= {"wolves": "wolf", "knives": "knife", "leaves": "leaf", "thieves": "thief"}
_ONLY_PLURAL = word_set("scissors stairs series species lens canvas gas news binoculars pliers")


def singular(noun: str) -> str:
    """The noun is left as it is where its spelling does not tell the singular."""
    if known := SINGULAR_OF.get(noun) or _ODD_PLURALS.get(noun):
        return known
    if noun in _ONLY_PLURAL or (is_worn(noun) and not is_worn(noun[:-1])) or len(noun) < 4:
        return noun
    if noun.endswith("ies"):
        return noun[:-3] + "y" if noun[:-3] + "y" in ANIMALS | VEHICLES else noun
    if noun.endswith(("sses", "shes", "ches", "xes")):
        return noun[:-2]
    unsure = noun.endswith(("ss", "us", "is", "oes", "ves", "ics")) and noun != "taxis"
    return noun if unsure else noun.removesuffix("s")


def is_person(word: str) -> bool:
    return word in GENDER_OF or word in SINGULAR_OF


def is_worn(word: str) -> bool:
    return word in GARMENT_OF or word in ON_THE_HEAD or word in ACCESSORIES
