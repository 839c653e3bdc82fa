"""The same program as the `stvgbert` command."""

from stvgbert.cli.app import main

if __name__ == "__main__":
    main()
