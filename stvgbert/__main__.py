"""`python -m stvgbert`, which is how DVC stages start."""

from stvgbert.cli.app import main

if __name__ == "__main__":
    main()
