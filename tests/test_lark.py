"""Grammars from Lark's EBNF, against Lark's own parser."""

import itertools
import random
from contextlib import suppress

import lark
import pytest

import seqgan_trees as st

from toys import typed, written_by_masks

SCENES = """
start: shape | shape "on" start -> stack
shape: COLOUR "box" -> box
     | "dot"
     | "ring"
COLOUR: "red" | "#1f0"
%ignore " "
"""


def test_alternatives_become_symbols_with_larks_children():
    grammar = st.TypedGrammar.from_lark(SCENES)
    tree = grammar.parse("#1f0 box on dot")
    assert str(tree) == "stack(box(#1f0), dot)"
    assert grammar.to_text(tree) == "#1f0 box on dot"
    assert len(written_by_masks(grammar, 4)) == 4 + 2 * 2 + 2 * 2 * 2
    assert (grammar.smallest, grammar.largest) == (1, None)


@pytest.mark.parametrize(
    "rules",
    [
        'start: "a"? x+ "c"\nx: "b" | "a" "a"',
        'start: (x | "c")* "a"\nx: "b" ["b"]',
        'start: x~2..3\nx: "a" | "b" |',
        'start: "a" start "b" | T\nT: /[bc]c?/',
        'start: list{x}\nlist{item}: item ("c" item)*\nx: "a".."b"',
        'start: x~1..4 "c"?\nx: "a" | "b"\nunused: "d"',
        'start: "a" start "a" | "b" start "b" | "a" | "b" |',
        "start: /[ab]/",
        '?start: x y -> same | y x -> same\nx: "a" | "b"\ny: "b" | "c" x',
    ],
)
def test_the_trees_spell_exactly_the_language_that_lark_parses(rules):
    grammar, parser, theirs = (
        st.TypedGrammar.from_lark(rules),
        lark.Lark(rules, lexer="dynamic_complete"),
        set(),
    )
    for letters in itertools.chain(*(itertools.product("abc", repeat=length) for length in range(5))):
        with suppress(lark.UnexpectedInput):
            parser.parse(text := "".join(letters))
            theirs.add(text)
    ours = {grammar.to_text(tree) for tree in written_by_masks(grammar, 9)}
    assert {text for text in ours if len(text) < 5} == theirs
    assert {grammar.to_text(grammar.parse(text)) for text in theirs} == theirs
    st.check(grammar)


@pytest.mark.parametrize(
    "save", [lambda text: b"\xef\xbb\xbf" + text, lambda text: text.replace(b"\n", b"\r\n"), bytes.strip]
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, save):
    (tmp_path / "scenes.lark").write_bytes(save(SCENES.encode()))
    for path in (tmp_path / "scenes.lark", str(tmp_path / "scenes.lark")):
        assert list(st.TypedGrammar.from_lark(path).alphabet) == list(
            st.TypedGrammar.from_lark(SCENES).alphabet
        )


def test_imports_are_found_beside_the_file(tmp_path):
    (tmp_path / "colours.lark").write_text('COLOUR: "red" | "blue"\n')
    (tmp_path / "main.lark").write_text(
        "start: COLOUR DIGIT\n%import .colours.COLOUR\n%import common.DIGIT\n"
    )
    grammar = st.TypedGrammar.from_lark(tmp_path / "main.lark")
    assert (len(written_by_masks(grammar, 3)), grammar.largest) == (20, 3)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ('start: "a" | loop\nloop: "b" loop', "'loop' can ever finish"),
        ('start: "a" | "c" loop\nloop: loop', "'loop' can ever finish"),
        ('start: "a" | loop\nloop: loop', "'loop' can ever finish"),
        ("start: CODE\n%declare CODE", "every tree needs one of CODE"),
        ('start: "a" missing', "'missing' used but not defined"),
        ('scene: "a"', "start"),
        ('start: "a" (', "cannot be read"),
        ('start: A\nA: [ "a" , "b" ]', "line 2,? column 10"),
        ("start: \nA: [ | , start ) A\n", "line 2,? column 8"),
        ("nowhere.lark", "nowhere.lark cannot be read"),
    ],
)
def test_a_faulty_rule_is_named(rules, message):
    with pytest.raises(st.GrammarError, match=message):
        st.TypedGrammar.from_lark(rules)


def test_a_limit_that_no_tree_fits_and_an_unreachable_sort_are_named():
    with pytest.raises(st.SeqGANError, match=r"rule 'pair' fits in max_length=2: the smallest has 3"):
        st.Sampler(st.TypedGrammar.from_lark('pair: x x\nx: "a"', start="pair"), 2)
    with pytest.raises(st.GrammarError, match="sort 'noun' cannot be reached from 'verb'"):
        st.TypedGrammar([typed("go", "", "verb"), typed("cat", "", "noun")], root="verb")


def test_a_text_outside_the_language_gets_a_caret():
    with pytest.raises(st.ParseError) as error:
        st.TypedGrammar.from_lark(SCENES).parse("dot on  on")
    assert error.value.position == 8


def test_too_many_optional_parts_are_refused_before_they_are_expanded():
    with pytest.raises(st.GrammarError, match="1,073,741,824 symbols"):
        st.TypedGrammar.from_lark('start: "s" ' + " ".join(f'"t{number}"?' for number in range(30)) + "\n")


def random_rules(chance):
    """Three rules over literals, each other and Lark's common terminals, with every operator."""
    atoms = [
        '"a"',
        '"("',
        '"#1"',
        "x",
        "y",
        "_z",
        "INT",
        "CNAME",
        "ESCAPED_STRING",
        "SIGNED_FLOAT",
        "/[p-r]x?/",
    ]

    def alternative(atoms):
        signs = ["", "", "", "", "?", "*", "+", "~2..3"]
        return " ".join(chance.choice(atoms) + chance.choice(signs) for _ in range(chance.randint(0, 5)))

    rules = [
        f'{name}: "{name}" | "<" {alternative(atoms)} | {alternative(atoms[:2])}' for name in ("x", "y", "_z")
    ]
    imports = "%import common (INT, CNAME, ESCAPED_STRING, SIGNED_FLOAT, WS)"
    return "\n".join([f"start: x {alternative(atoms)}", *rules, imports, "%ignore WS"])


@pytest.mark.parametrize("seed", range(12))
def test_lark_accepts_every_sample_and_so_does_the_grammar(seed):
    rules = random_rules(random.Random(seed))
    grammar, parser = st.TypedGrammar.from_lark(rules), lark.Lark(rules)
    for tree in grammar.unpack(grammar.random_words(8)):
        parser.parse(text := grammar.to_text(tree))
        assert "".join(grammar.to_text(grammar.parse(text)).split()) == "".join(text.split())


DRAWING = """
start: shape+
shape: "rect" N N N N LABEL -> rect
     | "polygon" N~3..7     -> polygon
N: INT
LABEL: /[a-z]\\w*/
%import common (INT, WS)
%ignore WS
"""


def test_long_rules_and_repetitions_come_as_flat_lists_of_numbers(capsys):
    grammar = st.TypedGrammar.from_lark(DRAWING, terminals={"N": range(100)})
    assert "LABEL is open-ended, so it gets ['a', 'b'" in capsys.readouterr().err
    shapes = grammar.parse("rect 1 12 11 2 a polygon 1 2 3 polygon 11 22 33 44 55 66 7").items
    assert [(shape.symbol.name, [part.value for part in shape.operands]) for shape in shapes] == [
        ("rect", [1, 12, 11, 2, None]),
        ("polygon", [1, 2, 3]),
        ("polygon", [11, 22, 33, 44, 55, 66, 7]),
    ]
    assert [shape.symbol.name for shape in grammar.parse("polygon 1 2 3").items] == ["polygon"]
    with pytest.raises(st.ParseError, match="123 cannot stand here"):
        grammar.parse("polygon 123")
    assert list(st.TypedGrammar.from_settings(grammar.settings).alphabet) == list(grammar.alphabet)


@pytest.mark.parametrize(
    ("terminals", "message"),
    [
        ({"M": [1]}, "no rule uses a terminal M; those in the trees are N, LABEL"),
        ({"N": [-1]}, "N does not match '-1'"),
        ({"N": []}, "1 to 10,000 texts"),
        ({"N": itertools.count()}, "1 to 10,000 texts"),
        ({"LABEL": "abc"}, "needs a list"),
        ({"N": [None]}, "no finite number"),
    ],
)
def test_a_faulty_vocabulary_is_named(terminals, message):
    with pytest.raises(st.GrammarError, match=message):
        st.TypedGrammar.from_lark(DRAWING, terminals=terminals)
