import argparse
import os
import pkgutil
import platform
from importlib import import_module

from benchmarks import suites


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks", description="Time cubemine beside its peers."
    )
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(names)}; default: all")
    parser.add_argument(
        "--size", choices=["small", "large"], default="small", help="large takes many minutes"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(names):
        parser.error(f"no such suite: {', '.join(unknown)}")
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for name in arguments.suites or names:
        print(f"\n# {name}")
        import_module(f"benchmarks.suites.{name}").run(arguments.size)


main()
