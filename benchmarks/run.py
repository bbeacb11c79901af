"""Times every feature through every interface: python benchmarks/run.py [GROUP ...]

Run it from the test environment, on a quiet machine. The HTTP groups need wrk.
"""

import argparse
import importlib
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))  # for real servers

GROUPS = (
    "solvers",
    "builds",
    "library",
    "policy",
    "reports",
    "commands",
    "serving",
    "campaigns",
    "clients",
    "links",
    "scale",
    "console",
    "standings",
    "daily",
    "evaluation",
    "simulation",
    "chains",
    "mdp",
    "gp",
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"{', '.join(GROUPS)}; and soak, which runs only if named")
    for group in parser.parse_args().groups or GROUPS:
        print(f"\n{group}")
        for what, figure, unit in importlib.import_module(group).run():
            print(f"  {what:<78} {f'{figure:,.0f}' if figure >= 1000 else f'{figure:.3g}':>10} {unit}", flush=True)
