"""The nouns by which the detector's boxes are told from background, before any sentence.

They do not limit what can be found: a thing that is not listed still scores better as its nearest
relative than background does. A close noun does give a better box, so the list is long. It has no
clothes or parts of the body, which would turn every person into several things.
"""

PEOPLE = ("person", "man", "woman", "child", "baby")

_ANIMALS = """animal, dog, puppy, cat, horse, donkey, cow, sheep, goat, pig, llama, camel, deer,
    antelope, buffalo, elephant, giraffe, zebra, rhinoceros, hippopotamus, bear, panda, lion, tiger,
    leopard, wolf, fox, monkey, gorilla, kangaroo, rabbit, squirrel, mouse, hedgehog, raccoon,
    otter, seal, dolphin, whale, shark, fish, goldfish, crab, octopus, jellyfish, turtle, frog,
    lizard, snake, crocodile, bird, chicken, duck, goose, swan, pigeon, seagull, crow, parrot, owl,
    eagle, heron, flamingo, penguin, ostrich, insect, butterfly, bee, spider, snail"""
_VEHICLES = """vehicle, car, sports car, taxi, van, truck, pickup truck, ambulance, fire engine,
    bus, tram, train, tractor, forklift, excavator, crane, trailer, cart, shopping trolley,
    wheelbarrow, bicycle, tricycle, motorcycle, scooter, quad bike, go-kart, wheelchair, stroller,
    sled, boat, sailboat, ship, kayak, jet ski, airplane, helicopter, drone, parachute"""
_PLAY = """toy, doll, teddy bear, balloon, kite, ball, football, basketball, frisbee, bat, racket,
    golf club, hockey stick, skateboard, surfboard, snowboard, skis, dumbbell, goal, swing, slide,
    trampoline, guitar, violin, piano, drum, trumpet, microphone"""
_CARRIED = """bag, backpack, handbag, suitcase, box, parcel, basket, bucket, umbrella, stick, rope,
    tool, hammer, drill, shovel, broom, ladder, knife, gun, phone, camera, laptop, book, newspaper,
    bottle, can, cup, glass, bowl, plate, pan, kettle, food, fruit, cake, bread, pizza"""
_INDOORS = """furniture, chair, stool, bench, table, desk, sofa, bed, crib, pillow, cupboard, shelf,
    door, lamp, clock, mirror, vase, television, monitor, keyboard, fan, fridge, oven, sink, toilet,
    bathtub, washing machine, vacuum cleaner, machine, robot, fire extinguisher, potted plant"""
_OUTDOORS = """sign, traffic light, traffic cone, street lamp, fire hydrant, gate, bin, barrel,
    pallet, tripod, tent, flag, statue, fountain, tree, flower, fire, smoke"""

THINGS = tuple(
    noun.strip()
    for group in (_ANIMALS, _VEHICLES, _PLAY, _CARRIED, _INDOORS, _OUTDOORS)
    for noun in group.split(",")
)
