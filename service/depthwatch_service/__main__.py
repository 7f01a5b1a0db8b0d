"""`python -m depthwatch_service` is the `depthwatch` command."""

from depthwatch_service.cli import main

if __name__ == "__main__":
    main(prog_name="depthwatch")
