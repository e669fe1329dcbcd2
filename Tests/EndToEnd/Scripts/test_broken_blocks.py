"""No line of a block runs when the block has a mistake, although the session goes on."""

import pytest
from harness import Seshell
from terminals import shell

BROKEN_BLOCKS = {
    "open quote": 'if false {\nprint "a\nprint inside\n}\n',
    "condition": "if 1 == {\nprint inside\n}\n",
    "quote in the condition": 'if "a == 1 {\nprint inside\n}\n',
    "nested": "for n in range(0) {\nif true {\nlet = 1\n}\nprint inside\n}\n",
    "other branch": "if false {\n} elif false {\nprint inside\n} else {\nprint inside\n}\n",
    "unknown keyword": "while false {\nprint inside\n}\n",
    "braces that are text": 'if false {\nlet = 1\nprint "\\"}" \'}\' \\} ${1} # }\nprint inside\n}\n',
    "no block": 'print "{" ${1 # {\n',
}


@pytest.mark.parametrize("kind", BROKEN_BLOCKS)
def test_on_a_json_pipe(seshell: Seshell, kind: str) -> None:
    error, after = seshell.json(stdin=BROKEN_BLOCKS[kind] + "print after\n", code=2)
    assert error["ok"] is False and after["text"] == "after"


def test_pasted_at_the_prompt(seshell: Seshell) -> None:
    with shell(seshell) as terminal:
        terminal.child.send("if false {\nlet = 1\nprint ${4000 + 1}\n}\nprint ${4000 + 2}\n")
        assert "4001" not in terminal.wait("4002")
        terminal.wait("virtual> ")
