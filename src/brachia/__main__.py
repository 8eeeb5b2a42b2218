"""``python -m brachia``."""

from brachia.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
