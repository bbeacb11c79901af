"""Every command and action explains itself, with an example that its own parser accepts."""

import re
import shlex

import pytest

from gittins.cli import main, make_parser
from reference_script import build_reference

PARSER = make_parser()
COMMANDS = {"gittins": PARSER} | build_reference.all_commands(PARSER)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_gives_an_example(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    monkeypatch.setenv("NO_COLOR", "1")
    with pytest.raises(SystemExit, match="0"):
        main([*command.split()[1:], "--help"])
    examples = re.findall(r"^example: (.*)", capsys.readouterr().out, re.MULTILINE)
    assert examples
    for example in examples:
        assert example.startswith(command)
        PARSER.parse_args(shlex.split(example)[1:])
    assert examples == re.findall(r"example: (.*)", COMMANDS[command].epilog)  # not wrapped


@pytest.mark.parametrize("command", COMMANDS)
def test_help_describes_the_command_and_each_argument(command):
    parser = COMMANDS[command]
    assert parser.description
    assert [
        action.dest for action in parser._actions if not action.help and action.metavar not in ("COMMAND", "ACTION")
    ] == []
