"""The same as `twincaps evaluate`. See `python evaluate.py --help`."""

from twincaps.cli.evaluate import main

if __name__ == "__main__":
    main()
