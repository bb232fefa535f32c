"""The commands that are spelled with other commands. Each has the effect of its namesake in amsmath."""

_FUNCTIONS = (
    "arccos arcsin arctan arg cos cosh cot coth csc deg dim exp hom ker lg ln log sec sin sinh tan tanh"
)
_FUNCTIONS_WITH_LIMITS = "det gcd inf lim max min Pr sup"

MACROS = {
    **{f"\\{name}": rf"\operatorname{{{name}}}" for name in _FUNCTIONS.split()},
    **{f"\\{name}": rf"\operatorname*{{{name}}}" for name in _FUNCTIONS_WITH_LIMITS.split()},
    r"\liminf": r"\operatorname*{lim\,inf}",
    r"\limsup": r"\operatorname*{lim\,sup}",
    r"\int": r"\intop\nolimits",
    r"\oint": r"\ointop\nolimits",
    # Spaces
    r"\,": r"\mkern3mu",
    r"\:": r"\mkern4mu",
    r"\;": r"\mkern5mu",
    r"\!": r"\mkern-3mu",
    "\\ ": r"\kern3.33333pt",
    "~": r"\ {}",
    r"\enspace": r"\kern5pt",
    r"\quad": r"\kern10.00002pt",
    r"\qquad": r"\quad\quad",
    r"\mathstrut": r"\vphantom(",
    # Symbols made of others
    r"\{": r"\lbrace",
    r"\}": r"\rbrace",
    r"\lbrack": "[",
    r"\rbrack": "]",
    r"\#": r'\mathchar"0023',
    r"\%": r'\mathchar"0025',
    r"\&": r'\mathchar"0026',
    r"\dag": r"{\dagger}",
    r"\ne": r"\not=",
    r"\neq": r"\not=",
    r"\S": r"\mathsection",
    r"\P": r"\mathparagraph",
    r"\_": r"\text{\_}",
    r"\ddag": r"{\ddagger}",
    r"\surd": r'{\mathchar"1270}',
    r"\vcentcolon": r'\mathrel{\mathop{\mathchar"003A}}',
    r"\coloneqq": r"\vcentcolon\mathrel{\mkern-1.2mu}=",
    r"\eqqcolon": r"=\mathrel{\mkern-1.2mu}\vcentcolon",
    r"\doteq": r"\stackrel{\textstyle.}=",
    r"\bowtie": r'\mathrel{\mathchar"012E}\joinrel\mathrel{\mathchar"012F}',
    r"\Join": r'\mathrel{\mathchar"056F\mkern-13.8mu\mathchar"056E}',
    r"\dashrightarrow": r'\mathrel{\mathchar"0439\mathchar"0439\mathchar"044B}',
    r"\dashleftarrow": r'\mathrel{\mathchar"044C\mathchar"0439\mathchar"0439}',
    r"\vdots": r"{\vphantom{\raise14pt\hbox.}"
    r"\raise8pt\hbox.\kern-2.77779pt\raise4pt\hbox.\kern-2.77779pt\mbox.}",
    r"\ddots": r"\mathinner{\vphantom{\raise14pt\hbox.}"
    r"\mkern1mu\raise7pt\hbox.\mkern2mu\raise4pt\hbox.\mkern2mu\raise1pt\hbox.\mkern1mu}",
    r"\dotsi": r"\!\mathinner{\cdotp\cdotp\cdotp}",
    r"\ldots": r"\mathinner{\ldotp\ldotp\ldotp}",
    r"\dotsb": r"\cdots",
    r"\colon": r"\mkern2mu\mathpunct{}\nonscript\mkern-3mu{:}\mkern6mu",
    r"\bmod": r"\nonscript\mkern-4mu\mkern5mu\mathbin{\rm mod}\mkern5mu\nonscript\mkern-4mu",
    r"\pmod": r"\mkern8mu({\rm mod}\mkern6mu#1)",
    r"\mod": r"\mkern12mu{\rm mod}\,\,#1",
    r"\joinrel": r"\mathrel{\mkern-3mu}",
    r"\relbar": r"\mathrel{\smash-}",
    r"\mapsto": r"\mapstochar\rightarrow",
    r"\models": r"\mathrel|\joinrel=",
    r"\hookrightarrow": r"\lhook\joinrel\rightarrow",
    r"\hookleftarrow": r"\leftarrow\joinrel\rhook",
    r"\longmapsto": r"\mapstochar\longrightarrow",
    r"\longrightarrow": r"\relbar\joinrel\rightarrow",
    r"\longleftarrow": r"\leftarrow\joinrel\relbar",
    r"\longleftrightarrow": r"\leftarrow\joinrel\rightarrow",
    r"\Longrightarrow": r"=\joinrel\Rightarrow",
    r"\Longleftarrow": r"\Leftarrow\joinrel=",
    r"\Longleftrightarrow": r"\Leftarrow\joinrel\Rightarrow",
    r"\implies": r"\;\Longrightarrow\;",
    r"\impliedby": r"\;\Longleftarrow\;",
    r"\iff": r"\;\Longleftrightarrow\;",
    # Constructs
    r"\tfrac": r"{\textstyle\frac{#1}{#2}}",
    r"\dfrac": r"{\displaystyle\frac{#1}{#2}}",
    r"\cfrac": r"\dfrac{\strut#1}{#2}\kern-1.2pt",
    r"\tbinom": r"{\textstyle\binom{#1}{#2}}",
    r"\dbinom": r"{\displaystyle\binom{#1}{#2}}",
    r"\substack": r"\begin{subarray}{c}#1\end{subarray}",
    r"\stackrel": r"\mathrel{\mathop{#2}\limits^{#1}}",
    **{
        f"\\{size}{suffix}": rf"\math{kind}{{\{size}#1}}"
        for size in ("big", "Big", "bigg", "Bigg")
        for suffix, kind in (("l", "open"), ("r", "close"), ("m", "rel"))
    },
}
