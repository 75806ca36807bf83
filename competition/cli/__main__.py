"""The command line where podium is not installed: python -P -m competition.cli"""

from competition.cli.main import main

if __name__ == "__main__":
    main()
