import pytest

from hf_adapt_cli.main import COMMANDS, main


def help_of(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    return " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize("command", COMMANDS)
def test_help_keeps_the_case_of_names_and_shows_no_internal_one(command, capsys):
    printed = help_of(command, capsys)
    assert COMMANDS[command][1:] in printed and "OPTION:" not in printed


def test_a_default_of_zero_is_shown(capsys):
    assert "dropout. Default: 0." in help_of("train", capsys)
