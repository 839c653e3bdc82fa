"""People, colours and garments in a sentence."""
