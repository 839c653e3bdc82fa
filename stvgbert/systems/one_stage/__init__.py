"""STVGBert (Su, Yu and Xu, 2021): boxes and span straight from frames and a sentence."""
