"""Grammars from Lark's EBNF, against Lark's own parser."""

import itertools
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
    ours = {grammar.to_text(tree).replace(" ", "") for tree in written_by_masks(grammar, 9)}
    assert {text for text in ours if len(text) < 5} == theirs
    assert {grammar.to_text(grammar.parse(text)).replace(" ", "") for text in theirs} == theirs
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
        ('start: "a"\nlost: "b"', "'lost' cannot be reached"),
        ('start: "a"\nlost: "b" gone\ngone: "c" lost | "d"', "'lost'.* cannot be reached"),
        ('start: "a" | loop\nloop: "b" loop', "'loop' can ever finish"),
        ('start: "a" | "c" loop\nloop: loop', "'loop' can ever finish"),
        ('start: "a" | loop\nloop: loop', "'loop' can ever finish"),
        ('start: wide\nwide: x x x x\nx: "a"', "'wide' has an alternative with 4 operands"),
        ("start: WORD\nWORD: /[a-z]+/", "terminal WORD .* open-ended"),
        ("start: CODE\nCODE: /[a-z]{9}/", "terminal CODE .* over 10,000"),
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
