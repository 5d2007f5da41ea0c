import pytest

from upreel.presets import quoted_for_windows


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        (r"C:\Videos\Fête.mkv", r"C:\Videos\Fête.mkv"),
        ("Tom&Jerry(1).mkv", '"Tom&Jerry(1).mkv"'),
        ("tape,dust", '"tape,dust"'),
        ("$(calc) `a\u201d.mkv", '"`$(calc) ``a`\u201d.mkv"'),
        ('a "red" car', '"a ""red"" car"'),
        ("", '""'),
    ],
)
def test_a_word_of_a_command_shown_on_windows_stays_text(word, quoted):
    assert quoted_for_windows(word) == quoted
