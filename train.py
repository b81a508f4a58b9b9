"""The same as `twincaps train`. See `python train.py --help`."""

from twincaps.cli.train import main

if __name__ == "__main__":
    main()
