import json
from dataclasses import astuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stvgbert.language.description import describe
from stvgbert.language.grammar import FUNCTION_WORDS
from stvgbert.language.vocabulary import COLOURS


def parse(sentence):
    return describe(sentence).people


@pytest.mark.parametrize(
    ("sentence", "triple"),
    [
        ("A lady in a grey blouse sneezes.", ("female", "gray", "top")),
        ("The guy wearing navy jeans naps.", ("male", "blue", "bottom")),
        ("The girl in red skips.", ("female", "red", "cloth")),
        ("A boy dressed all in light green hums.", ("male", "green", "cloth")),
        ("The pink-dressed bride laughs.", ("female", "pink", "cloth")),
        ("The white-haired black-suited waiter bows.", ("male", "black", "cloth")),
        ("The red-haired woman yawns.", ("female", None, None)),
        ("The man with brown hair in a yellow T-shirt jogs.", ("male", "yellow", "top")),
        ("The man in a red hat and a coat sighs.", ("male", None, "top")),
        ("The man in a coat and orange trousers sighs.", ("male", "orange", "bottom")),
        ("The man in a black top hat sighs.", ("male", None, None)),
        ("The woman in the blue car honks.", ("female", None, None)),
        ("The woman with a green umbrella folds a red shirt.", ("female", None, None)),
        ("The nurse covers the bed with a white coat.", (None, None, None)),
        ("The black man sings.", ("male", None, None)),
        ("The child in purple ties her laces.", ("female", "purple", "cloth")),
        ("Wearing a white robe, the monk sweeps.", ("male", "white", "cloth")),
        ("  THE MAN IN A RED\u00a0T\u2011SHIRT\n", ("male", "red", "top")),
        ("The intruder in a red jacket hides.", (None, "red", "top")),
        ("woman, red jacket", ("female", "red", "top")),
        ("The man who is not in red sighs.", ("male", None, None)),
        ("She sneezes.", ("female", None, None)),
    ],
)
def test_the_subjects_triple(sentence, triple):
    assert astuple(parse(sentence)[0]) == triple


@pytest.mark.parametrize(
    ("sentence", "genders"),
    [
        ("The girl tickles the boy, then chases the boy.", ["female", "male"]),
        ("The man greets the man.", ["male", "male"]),
        ("The boy feeds her.", ["male", "female"]),
        ("The boy scratches his ear.", ["male"]),
        ("The boy takes the woman\u2019s comb.", ["male", "female"]),
        ("A monk blesses three girls.", ["male", "female", "female", "female"]),
        ("A police car passes a baby stroller.", []),
    ],
)
def test_each_person_is_counted_once(sentence, genders):
    assert [person.gender for person in parse(sentence)] == genders


def test_clothes_go_to_their_own_wearer():
    people = parse("The boy beside the woman in pink waves to a man in a brown jacket.")
    assert [person.colour for person in people] == [None, "pink", "brown"]


WORDS = [*sorted(FUNCTION_WORDS), *COLOURS, "man", "men", "coat", "walks", "left", "dog", "group"]
WORDS += ["wearing", "red jacket", "non", "never", "nor", "holds", "find", "video of", "7", "-"]


@given(st.one_of(st.text(), st.lists(st.sampled_from(WORDS), max_size=12).map(" ".join)))
def test_any_text_is_read(text):
    description = describe(text)
    assert all(person.colour in (None, *COLOURS) for person in description.people)
    assert description.subject.kind != ""
    assert description.subject.caption


def test_the_command_prints_json(cli):
    printed = json.loads(cli("parse", "A woman in red follows a child.").out)
    assert printed["people"] == [
        {"gender": "female", "colour": "red", "garment": "cloth"},
        {"gender": None, "colour": None, "garment": None},
    ]
    assert printed["subject"]["caption"] == "a woman in red"
    assert printed["action"] == "following a child"
    assert json.loads(cli("parse", "A tram stops.").out)["cues"]["events"] == ["stops"]
    assert cli("parse", " ").code == 2


def test_benchmark_sentences_have_a_subject(shared):
    sentences = (shared / "samples/hcstvg/sentences.txt").read_text().splitlines()
    assert sum(bool(parse(sentence)) for sentence in sentences) >= 0.98 * len(sentences)
