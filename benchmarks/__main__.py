import argparse
import platform

import torch

from benchmarks import (
    chapter,
    koch,
    prediction,
    references,
    routing,
    scoring,
    step,
    time_to_accuracy,
)
from benchmarks.books import pages
from benchmarks.measuring import DEVICE, compare

COMPARISONS = {
    **{f"chapter_{model}": each for model, each in chapter.COMPARISONS.items()},
    "routing": routing.COMPARISON,
    "step": step.COMPARISON,
    "koch": koch.COMPARISON,
    "time_to_accuracy": time_to_accuracy.COMPARISON,
    "more_trials": scoring.MORE_TRIALS,
    "more_images": scoring.MORE_IMAGES,
    "start_up": prediction.START_UP,
    "more_queries": prediction.MORE_QUERIES,
    "more_references": references.COMPARISON,
    "more_pages": pages.COMPARISON,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Run each side of each comparison in turn.")
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(COMPARISONS)}")
    names = parser.parse_args().names or list(COMPARISONS)
    if unknown := set(names) - set(COMPARISONS):
        parser.error(f"there is no {', '.join(unknown)}; choose from {', '.join(COMPARISONS)}")
    hardware = torch.cuda.get_device_name() if DEVICE.type == "cuda" else platform.machine()
    print(f"{hardware}, {torch.get_num_threads()} threads, torch {torch.__version__}")
    for name in names:
        compare(COMPARISONS[name])
